#include "plan/host/shared_library.h"

#include "plan/host/kernel.h"

void *shared_library_load(const char *soname, const char *package, struct error *err)
{
	void *library = dlopen(soname, RTLD_NOW);
	if (!library) {
		error_set(err, "cannot load %s", soname);
		advise_package(err, package);
	}
	return library;
}
