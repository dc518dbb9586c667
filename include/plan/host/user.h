/* Who is calling, and from where. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "plan/host/image_root.h"

struct user {
	uid_t uid;
	gid_t gid;
	char *home;      /* as $HOME spells it */
	char *real_home; /* without links */
	char *cwd;       /* without links; "/" if it is gone */
	char *state;     /* the state directory, which may not exist yet */
	char *real_state;
};

int user_probe(struct user *user, struct error *err);
void user_free(struct user *user);

/* What /etc/passwd, or /etc/group, must hold for the caller to have a name; NULL if the root's file will do. A root
 * of NULL is the host's. */
char *user_passwd_file(const struct user *user, const struct image_root *root);
char *user_group_file(const struct user *user, const struct image_root *root);
