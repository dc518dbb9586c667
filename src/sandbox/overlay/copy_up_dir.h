/*
 * Rebuilds a directory of the kernel engine's lower layer in the upper one, under the same name and with the same
 * contents, after which it can be renamed. Its entries move one by one, so this is the last resort.
 */
#pragma once

/* Where they gather: in the directory itself, and for a moment beside it. */
#define COPY_UP_SCRATCH ".agentwrap-moving"

/* Works through the overlay, with no privilege. Does nothing where none is needed, and backs out on failure. */
void kernel_copy_up_directory(int parent, const char *name);
