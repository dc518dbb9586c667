/* Re-creates commits on the host, signed with its key and with its user as their committer. */
#pragma once

#include "repo/repository.h"

/* The objects must be installed. *tip gets the new id of the update's tip. Dates are kept, so a repeat is no news.
 */
int sign_commits(const struct git *git, const struct update *update, struct report *report, char **tip,
		 struct error *err);
