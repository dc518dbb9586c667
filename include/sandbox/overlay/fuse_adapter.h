/* What the supervisor and the adapter, the library of run/fuse_adapter/ that runs in fuse-overlayfs, agree on. */
#pragma once

#include <stddef.h>
#include <time.h>

/*
 * The daemon's layers are the directories above the overlay's. So every file, whichever layer has it and whether
 * or not it still has a name inside, has one path in the daemon's tree.
 */
#define DAEMON_UPPER "/layer" /* holds upper/, work/ and stubs/ */
#define DAEMON_LOWER "/host"  /* holds lower/, which is the project */

/* The daemon is told to mount here, where nothing is. Only with the adapter does it get to serve. */
#define DAEMON_NO_PLACE "/no-adapter"

/* The descriptors that the daemon starts with. */
enum {
	ADAPTER_REPORT = 3, /* a socket; the adapter sends one line of what it has hooked, once that works */
	ADAPTER_DEVICE,     /* /dev/fuse */
	ADAPTER_SETTINGS,   /* NUL-ended strings, each of which starts with one of the letters below */
	ADAPTER_LIBRARY,
	ADAPTER_FDS_END,
};

enum { SETTING_MOUNT = 'm', SETTING_HIDE = 'h' };

extern const unsigned char adapter_library[];
extern const size_t adapter_library_size;

/*
 * Setting this mtime from outside the sandbox changes nothing, but the kernel tells the file watchers inside of it
 * as of any other.
 */
#define ANNOUNCEMENT ((struct timespec){ 1, 999999937 })
