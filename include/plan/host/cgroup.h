/*
 * Finds a cgroup v2 directory in which this user may make one with certain controllers. In order: the process's own
 * cgroup, if it is alone there; a new scope of systemd's; the parent of its own.
 */
#pragma once

#include "base/error.h"
#include "base/strv.h"

/* Gets a name that tells its maker, by which a later run knows one that a crash has left. */
#define CGROUP_PREFIX "agentwrap-"

struct cgroup_site {
	int dir;
	char *aside;         /* the child that this process has moved to, so that dir has no member; or NULL */
	struct strv enabled; /* the controllers that were turned on for it */
};

#define CGROUP_SITE_INIT  \
	{                 \
		.dir = -1 \
	}

/* Must come before the process has children that are to stay. */
int cgroup_site_find(struct cgroup_site *site, const struct strv *controllers, struct error *err);
/* Puts things back as they were. */
void cgroup_site_free(struct cgroup_site *site);

/* Removes a cgroup that has no member, with those directly below it. */
void cgroup_remove(int dir, const char *name);
