/*
 * Linked into the sanitized build only. It copies all that a sanitizer says to the file PROGRAM.reports, if that
 * exists. The file is mapped, since init and its children have no stderr, no descriptors and no path to the host.
 */
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

struct reports {
	atomic_uint used;
	char text[];
};

/* The sanitizers' hook takes no context. */
static struct reports *reports;
static size_t capacity;
static const char *test_name;

__attribute__((constructor)) static void map_reports(void)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *path = xasprintf("%s.reports", program ? program : "");
	int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return;

	struct stat status;
	if (fstat(fd, &status) < 0 || status.st_size <= (off_t)sizeof(*reports))
		abort();
	reports = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (reports == MAP_FAILED)
		abort();
	capacity = (size_t)status.st_size - sizeof(*reports);
	test_name = getenv("BATS_TEST_NAME");
	close(fd);
}

/* ASan replaces the allocator but not this call, which can crash when threads race to set up glibc's unused one. */
int malloc_trim(size_t pad)
{
	return 0;
}

/* Without libc, whose functions the sanitizer has replaced with checked ones. */
__attribute__((no_sanitize("address", "undefined"))) static void append(const char *text)
{
	for (; *text && reports->used < capacity; text++) {
		unsigned at = atomic_fetch_add(&reports->used, 1);
		if (at < capacity)
			reports->text[at] = *text;
	}
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizers chose the name */
void __sanitizer_on_print(const char *text);

void __sanitizer_on_print(const char *text)
{
	if (!reports)
		return;
	if (test_name) {
		append("\nin ");
		append(test_name);
		append(":\n");
		test_name = NULL;
	}
	append(text);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
