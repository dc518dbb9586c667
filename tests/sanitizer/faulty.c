/* faulty address|undefined|leak: commits that fault, in a process that is as cut off as a sandbox's init. */
#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

static int commit(const char *fault)
{
	volatile int largest = INT_MAX;
	char *volatile block = xstrdup("");
	if (streq(fault, "undefined"))
		largest += 1;
	if (streq(fault, "address"))
		largest = (unsigned char)block[1];
	if (!streq(fault, "leak"))
		free(block);
	block = NULL;
	return largest == 0;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	if (fork() == 0)
		return close_range(0, ~0U, 0) < 0 || clearenv() != 0 ? 1 : commit(argv[1]);
	return wait(NULL) < 0;
}
