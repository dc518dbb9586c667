#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "grants/grant.h"

int grant_check_device(const char *path, struct error *err)
{
	if (access(path, R_OK) == 0 || access(path, W_OK) == 0)
		return 0;
	error_set_errno(err, "cannot use %s", path);
	return fail_advice(err, "join the group that ls -lL shows for it, and log in again");
}

static int check_rule(const struct device_rule *rule, const char *real, int type, struct error *err)
{
	bool is_own = path_within(rule->dest, "/proc") || path_within(rule->dest, "/dev/pts") ||
		      streq(rule->dest, "/dev") || streq(rule->dest, "/");
	if (type != S_IFCHR && type != S_IFBLK && !(type == S_IFDIR && path_inside(real, "/dev")))
		return fail(err, "%s is no device, nor a directory below /dev; use --mount-ro or --mount-rw",
			    rule->source);
	if (is_own)
		return fail(err, "%s belongs to the sandbox; give another DEST", rule->dest);
	return grant_check_device(rule->source, err);
}

static int add_device(struct grant_context *context, const struct device_rule *rule, struct error *err)
{
	const char *label = rule->origin.label;
	int type = grant_show(context, STEP_DEVICE, rule->source, rule->dest, rule->origin, err);
	if (type < 0)
		return -1;
	if (!type && rule->origin.rank == RANK_COMMAND_LINE)
		return fail(err, "%s: there is no %s; plug it in, or load its driver", label, rule->source);
	if (!type) {
		report_detail(context->report, "%s: skipping %s: %s", label, rule->source, strerror(ENOENT));
		return 0;
	}
	if (check_rule(rule, vec_last(&context->plan->steps)->source, type, err) < 0)
		return fail_context(err, "%s", label);
	plan_note_grant(context->plan, "device", rule->origin, "%s", rule->source);
	return 0;
}

int grant_devices(struct grant_context *context, struct error *err)
{
	vec_each(rule, &context->grants->devices)
		if (add_device(context, rule, err) < 0)
			return -1;
	return 0;
}
