#include "run/mounts.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "run/control.h"
#include "sync/lifecycle.h"

/* The reply has a list of this word or "", and then the overlays' sources. A message with its mount follows for
 * each. */
#define IGNORES_DIRTY "dirty=ignore"

bool mounts_are_live(const struct projects *projects)
{
	return projects->items->policy->mode.value == MODE_REVIEW;
}

static void assign(struct project *project, const char *source, int mount)
{
	project_each_layer(layer, project)
		if (streq(layer->sandbox.project, source))
			replace_fd(&layer->mount, dup_fd(mount));
}

void mounts_assign(const struct instance *instance, struct project *project)
{
	vec_each(live, &instance->overlays)
		if (live->overlay->sandbox)
			assign(project, live->overlay->step->source, live->root);
}

int mounts_prepare(const struct projects *projects, struct error *err)
{
	if (!mounts_are_live(projects))
		return fail(err, "its run is in the mode %s; wait for that to end, or stop it with --abort",
			    mode_words[projects->items->policy->mode.value]);
	vec_each(project, projects)
		if (lifecycle_keep_index_base(project, err) < 0)
			return -1;
	return 0;
}

int mounts_send(int client, const struct instance *instance, const struct projects *projects, struct error *err)
{
	const struct policy *policy = projects->items->policy;
	if (mounts_prepare(projects, err) < 0)
		return -1;

	AUTO(strv) fields = { 0 };
	AUTO(buf) list = { 0 };
	strv_add(&fields, policy->dirty.value == DIRTY_IGNORE ? IGNORES_DIRTY : "");
	vec_each(live, &instance->overlays)
		if (live->overlay->sandbox)
			strv_add(&fields, live->overlay->step->source);
	strv_pack(&fields, '\0', &list);

	AUTO_FD int file = memory_file(list.data, list.len);
	if (file < 0 || control_reply(client, &file, 1) < 0)
		return fail_errno(err, "cannot answer");
	vec_each(live, &instance->overlays)
		if (live->overlay->sandbox)
			message_send(client, (struct message){ .type = MESSAGE_OVERLAY }, &live->root, 1);
	return 0;
}

int mounts_request(int connection, struct project *project, struct error *err)
{
	AUTO(envelope) reply = ENVELOPE_INIT;
	AUTO(buf) list = { 0 };
	struct strv *sources = &project->live.run_projects;
	if (control_request(connection, REQUEST_MOUNTS, &reply, err) < 0)
		return -1;
	if (read_all(reply.fds[0], SMALL_FILE_LIMIT, &list) < 0 || !list.len)
		return fail_errno(err, "cannot read the run's answer");

	strv_split(sources, list.data, list.len, '\0');
	project->live.ignores_dirty = streq(sources->items[0], IGNORES_DIRTY);
	project->siblings = sources;
	strv_remove(sources, 0);
	vec_each(source, sources) {
		AUTO(envelope) mount = ENVELOPE_INIT;
		if (message_expect(connection, MESSAGE_OVERLAY, &mount, err) < 0)
			return -1;
		assign(project, *source, mount.fds[0]);
	}
	project->shows_git = project->git.mount >= 0;
	return project->files.mount < 0 ? fail(err, "its run does not show the project; wait for that to end") : 0;
}
