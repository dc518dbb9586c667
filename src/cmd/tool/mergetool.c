#include "cmd/tool/mergetool.h"

#include "cmd/project/stale_review.h"
#include "cmd/ui/diff_sides.h"
#include "sync/files/textdiff.h"
#include "sync/review.h"

struct sides {
	struct version host;
	struct version ours;
	struct buf base; /* empty if there is none, as when both sides added the file */
	struct buf marked;
};

static void sides_free(struct sides *sides)
{
	version_free(&sides->host);
	version_free(&sides->ours);
	buf_free(&sides->base);
	buf_free(&sides->marked);
}

static bool is_between_files(const struct change *change)
{
	return S_ISREG(change->host.mode) && S_ISREG(change->ours.mode);
}

/* A result that the sync would not apply is not worth the user's work. */
static bool is_offered(const struct policy *policy, const struct change *change)
{
	return change->conflict && change_is_shown(change) && is_between_files(change) && !change->waiting &&
	       !change->has_secrets && (!change->held || policy->sync_risky);
}

/* Returns 1 if the two sides can be merged by lines, else 0. */
static int load_sides(const struct pending *layer, const struct change *change, struct sides *sides,
		      struct error *err)
{
	struct change unmerged = *change;
	unmerged.content = NULL;
	AUTO(versions) versions = versions_of(layer);
	int found = versions_load_old(&versions, change, &sides->host, err);
	if (found > 0)
		found = versions_load_new(&versions, &unmerged, &sides->ours, err);
	if (found <= 0 || !version_is_text(&sides->host) || !version_is_text(&sides->ours))
		return found < 0 ? -1 : 0;
	if (!version_load_base(layer, change, &sides->base) || !content_is_text(&sides->base))
		buf_free(&sides->base);
	return textdiff_merge_with(CONFLICT_IS_MARKED, &sides->base, &sides->host.bytes, &sides->ours.bytes,
				   &sides->marked, err);
}

/* Why the tool's run does not settle the conflict, or NULL. */
static const char *find_fault(const struct copies *copies, const struct sides *sides, int code)
{
	AUTO(buf) result = { 0 };
	if (code)
		return "the merge tool failed";
	if (copies_read(copies, COPY_MERGED, &result) < 0)
		return "the merge tool's result cannot be read";
	if (buf_equal(&result, &sides->marked))
		return "the merge tool saved no result";
	if (textdiff_has_markers(&result, &sides->host.bytes, &sides->ours.bytes))
		return "the result still has conflict markers";
	return NULL;
}

/* Returns the tool's exit code, or 0 if it had no use. */
static int open_conflict(struct context *context, const struct tool *tool, struct pending *layer,
			 const struct change *change, struct merges *merges, struct error *err)
{
	AUTO(sides) sides = { .host = VERSION_INIT, .ours = VERSION_INIT };
	int is_text = load_sides(layer, change, &sides, err);
	if (is_text <= 0)
		return is_text;
	const struct buf *contents[COPY_COUNT] = { &sides.host.bytes, &sides.ours.bytes, &sides.base,
						   &sides.marked };
	AUTO(copies) copies = COPIES_INIT;
	if (copies_make(&copies, context->user, layer, change, contents, err) < 0)
		return -1;
	int code = tool_run(tool, &copies, err);
	if (code < 0)
		return -1;
	const char *fault = find_fault(&copies, &sides, code);
	if (fault)
		report_warning(context->report, "%s is not settled: %s", change->path, fault);
	vec_push(merges, (struct merge){ layer, copies, !fault });
	copies = (struct copies)COPIES_INIT;
	return code;
}

/* Returns 1 if the user has stopped the tool, else 0. */
static int open_conflicts(struct context *context, struct tool *tool, struct project *project,
			  struct merges *merges, struct error *err)
{
	if (tool_choose(tool, project, err) < 0)
		return -1;
	project_each_layer(layer, project)
		vec_each(change, &layer->changes) {
			int code = is_offered(context->policy, change)
					   ? open_conflict(context, tool, layer, change, merges, err)
					   : 0;
			if (code < 0 || tool_was_stopped(code))
				return code < 0 ? -1 : 1;
		}
	return 0;
}

/* Makes the result, with whatever the host has saved since the tool was opened. Returns 0 if the two conflict. */
static int catch_up(const struct merge *merge, const struct change *change, struct buf *out, struct error *err)
{
	AUTO(versions) versions = versions_of(merge->layer);
	AUTO(version) host = VERSION_INIT;
	AUTO(buf) shown = { 0 };
	AUTO(buf) result = { 0 };
	int found = versions_load_old(&versions, change, &host, err);
	if (found <= 0 || !version_is_text(&host) || copies_read_original(&merge->copies, COPY_HOST, &shown) < 0 ||
	    copies_read(&merge->copies, COPY_MERGED, &result) < 0)
		return found < 0 ? -1 : 0;
	if (!buf_equal(&host.bytes, &shown))
		return content_is_text(&result) ? textdiff_merge(&shown, &host.bytes, &result, out, err) : 0;
	buf_add(out, buf_text(&result), result.len);
	return 1;
}

static int settle(struct context *context, struct merge *merge, struct error *err)
{
	AUTO(buf) content = { 0 };
	struct change *change = changes_find(&merge->layer->changes, merge->copies.file);
	int fits = change && is_between_files(change) ? catch_up(merge, change, &content, err) : 0;
	if (fits == 0)
		report_warning(context->report,
			       "%s is not settled: the host changed it while the merge tool was open",
			       merge->copies.file);
	if (fits <= 0)
		return fits;
	change_set_content(change, &content);
	change->conflict = change->host_is_base = false;
	change->merged = true;
	merge->is_settled = true;
	return 0;
}

/* Otherwise --force would decide for the sandbox what the user set out to decide in the tool. */
static void hold_unsettled(const struct merge *merge)
{
	struct change *change = changes_find(&merge->layer->changes, merge->copies.file);
	if (change && change->conflict)
		change->waiting = "the merge tool did not settle it";
}

int mergetool_settle(struct context *context, struct tool *tool, struct projects *projects, struct merges *merges,
		     struct error *err)
{
	int stopped = 0;
	vec_each(project, projects)
		if (!stopped && (stopped = open_conflicts(context, tool, project, merges, err)) < 0)
			return -1;
	if (stopped && context->policy->force)
		return fail(err, "the merge tool was stopped, so nothing was applied");
	/* The host may have changed any file meanwhile. */
	vec_each(project, projects)
		project->reviewed &= !merges->len;
	if (review_projects(projects, err) < 0 || stale_review_refuse_held(context, projects, err) < 0)
		return -1;
	vec_each(merge, merges) {
		if (merge->is_made && settle(context, merge, err) < 0)
			return -1;
		if (context->policy->force)
			hold_unsettled(merge);
	}
	return 0;
}

void mergetool_drop_applied(const struct merges *merges)
{
	vec_each(merge, merges) {
		/* A sync moves the changes about in their list, so each is looked up again. */
		const struct change *change = changes_find(&merge->layer->changes, merge->copies.file);
		if (!merge->is_settled || !change || !change->chosen || change->partial ||
		    copies_keep_for_undo(&merge->copies, merge->layer) < 0)
			continue;
		for (enum copy side = 0; side < COPY_COUNT; side++)
			copies_forget_edit(&merge->copies, side);
	}
}

void merges_free(struct merges *merges)
{
	vec_each(merge, merges) {
		copies_finish(&merge->copies, merges->report);
		copies_free(&merge->copies);
	}
	free(merges->items);
}
