/*
 * Takes members out of a JSON text, and leaves every other byte as it is. Pure. It builds no tree: a tool's file
 * may have megabytes, and strings that a strict parser refuses, such as half of a surrogate pair.
 */
#pragma once

#include "base/strv.h"

typedef bool json_member_test(const char *name, const void *data);

/*
 * In each object that is the value of one of the top-level names, leaves the members that keep() accepts. False,
 * with text unchanged, if that is not an object with balanced quotes and brackets.
 */
bool json_members_filter(struct buf *text, const struct strv *names, json_member_test *keep, const void *data);
