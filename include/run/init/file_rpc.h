/*
 * File calls for a server's client. A job of the sandbox carries them out, so they reach what a command would
 * reach, and need no program on the root.
 */
#pragma once

#define FILE_RPC_READ "read"   /* a regular file to standard output */
#define FILE_RPC_WRITE "write" /* standard input to one, which is made with its directories */
/* For each entry, by name: its mode, its size and its name, with spaces, then a NUL. */
#define FILE_RPC_LIST "list"

enum { FILE_RPC_FILE_LIMIT = 256 << 20, FILE_RPC_ENTRY_LIMIT = 100000 };

/* Returns an errno, or 0. What is no regular file gives ENXIO, and what lies in /proc EACCES. */
int file_rpc_serve(const char *verb, char *path);
