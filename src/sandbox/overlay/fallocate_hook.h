/*
 * fallocate() takes any amount of a disk at once, so no look at the free space could come in time. A listener sees
 * each large call first. That stops an accident: a job that races it gains only what writing would get it.
 */
#pragma once

#include "sandbox/overlay/seccomp_notify.h"

/* Fails the call with ENOSPC if it would leave the file system all but full, and otherwise lets it go on. */
void fallocate_hook_serve(const struct notified_call *call);
