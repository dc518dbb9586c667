/*
 * Neither engine can rename a directory that the project already had. Lifting rebuilds it in the upper layer,
 * under the same name and with the same contents, after which it can be.
 */
#pragma once

/* Works through the overlay, with no privilege. Does nothing where none is needed, and backs out on failure. */
void lift_directory(int parent, const char *name);
