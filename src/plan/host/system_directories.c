/* Apart from mounts.c, since the helper programs link it too. */
#include "plan/host/mounts.h"

const char *const system_directories[] = {
	"/usr",
	"/etc",
	"/opt",
	"/nix",
	"/bin",
	"/sbin",
	"/lib",
	"/lib32",
	"/lib64",
	"/libx32",
	"/home/linuxbrew/.linuxbrew",
	"/run/current-system",
	NULL,
};
