/*
 * Sees two kinds of call before the kernel carries them out: a large fallocate(), which fails if it would all but
 * fill the disk, and on the kernel engine a rename, whose directory may need to be copied up first. A call goes on
 * as the job made it, so nothing here is a security decision, and a job gains nothing by racing it.
 */
#pragma once

/* Serves one waiting call. renames is that of sandbox/init_config.h. */
void seccomp_notify_serve(int listener, int renames);
