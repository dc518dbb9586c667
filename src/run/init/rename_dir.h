/* Readies a directory of the project's for a rename, which the kernel engine would otherwise refuse. */
#pragma once

/* Takes the paths and flags of the rename. Returns 0 if it is to go on, or the errno with which it is to fail. */
int rename_dir_prepare(const char *path, const char *other_path, unsigned flags, int renames);
