/* Loads a shared library on first use, so that a run, which does not need it, starts without it. */
#pragma once

#include <dlfcn.h>

#include "base/error.h"

/* Finds a function of the library, with the type that its header declares. */
#define LOOK_UP(library, name) ((typeof(&(name)))dlsym(library, #name))

/* The library stays for the life of the process. A failure names the package that has it. */
void *shared_library_load(const char *soname, const char *package, struct error *err);
