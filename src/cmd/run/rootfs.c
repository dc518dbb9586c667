#include "cmd/run/rootfs.h"

#include <sys/file.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "cmd/restore.h"
#include "run/image/context.h"
#include "run/image/fetch.h"
#include "state/hide_patterns.h"
#include "state/rootfs_record.h"

static int check_directory(const struct user *user, const char *path, struct error *err)
{
	if (path_within(user->real_home, path) || path_within(user->real_state, path) ||
	    path_within(path, user->real_state))
		return fail(
			err,
			"%s overlaps your home or agentwrap's state, so it cannot be an image; leave --image out to run on the host's root",
			path);
	return 0;
}

/* The image lasts until the next is got. Its root is NULL if a dry run would have to fetch it. */
static struct image *get_image(struct roots *roots, const struct context *context, struct name_rule wanted,
			       struct error *err)
{
	AUTO(source) source = { 0 };
	vec_push(&roots->images, (struct image)IMAGE_INIT);
	struct image *image = vec_last(&roots->images);
	if (source_parse(&source, wanted.name, err) < 0 ||
	    (source.kind == SOURCE_DIRECTORY && check_directory(context->user, source.path, err) < 0) ||
	    image_get(&context->state, &source, context->policy->dry_run ? FETCH_NEVER : FETCH_IF_MISSING,
		      context->report, image, err) < 0)
		return NULL;
	if (!image->record.len)
		strv_add_all(&image->record, ARGV("", source.text, "0"));
	else if (source.kind != SOURCE_DIGEST) /* Another source may have given the same image first. */
		replace_text(&image->record.items[IMAGE_SOURCE], xstrdup(source.text));
	return image;
}

static void take_variables(struct image_root *root, const struct strv *record)
{
	for (size_t i = IMAGE_VARIABLES; i < record->len; i++)
		strv_add(&root->environment, record->items[i]);
}

static struct image_root root_of_image(const struct context *context, const struct image *image,
				       const struct sandbox *sandbox, const char *user, struct origin origin)
{
	struct stat status;
	const char *digest = image->record.items[IMAGE_DIGEST];
	struct image_root root = { .dir = image->root ? xstrdup(image->root)
						      : path_join(context->user->real_state,
								  "images/DIGEST/" IMAGE_ROOT),
				   .layer = xasprintf("%s/" THROWAWAY_ROOTS "/%s", sandbox->path, user),
				   .label = xasprintf("%s %s", image->record.items[IMAGE_SOURCE],
						      image->root ? digest : "(not fetched yet)"),
				   .origin = origin };
	text_trim(root.label);
	root.is_foreign = stat(root.dir, &status) == 0 && status.st_uid != context->user->uid;
	take_variables(&root, &image->record);
	return root;
}

static int make_box(struct roots *roots, const struct context *context, struct name_rule wanted, struct error *err)
{
	const struct policy *policy = context->policy;
	const struct box *box = &roots->box;
	if (policy->label && policy_names_box(policy))
		return restore_create_box(context, box, err);
	if (!wanted.name)
		return fail(err, "there is no box %s; add --image or --from to make it", box->name);
	const struct image *image = get_image(roots, context, wanted, err);
	if (!image || policy->dry_run)
		return image ? 0 : -1;
	report_note(context->report, "making the box %s", box->name);
	return box_create(box, image, context->report, err);
}

/* The command that made a box can be given again, but no other image may seem to be in use. */
static int check_made_from(const struct box *box, const struct policy *policy, struct error *err)
{
	AUTO(source) source = { 0 };
	const char *made_from = box->record.items[IMAGE_SOURCE];
	if (policy->label && policy_names_box(policy))
		return fail(err, "the box %s exists, so --from cannot make it; drop --from, or use --restore",
			    box->name);
	if (policy->image.origin.rank != RANK_COMMAND_LINE)
		return 0;
	if (!policy->image.name)
		return fail_usage(err, "a box is not the host's root; drop --image or --box");
	if (source_parse(&source, policy->image.name, err) < 0)
		return -1;
	if (streq(source.text, made_from) || text_after(box->record.items[IMAGE_DIGEST], source.text))
		return 0;
	return fail(err, "the box %s was made from %s; drop --image, or name a new box", box->name, made_from);
}

static int open_box(struct roots *roots, const struct context *context, struct name_rule wanted,
		    struct name_rule image, struct error *err)
{
	struct box *box = &roots->box;
	if (box_open(box, &context->state, wanted.name, LOCK_SH, err) < 0)
		return -1;
	if (box->dir >= 0 ? check_made_from(box, context->policy, err) < 0
			  : make_box(roots, context, image, err) < 0 ||
				    box_open(box, &context->state, wanted.name, LOCK_SH, err) < 0)
		return -1;
	if (box->dir < 0 && !context->policy->dry_run)
		return fail(err, "the box %s has just been removed; try again", box->name);
	roots->own =
		(struct image_root){ .dir = path_join(box->path, BOX_FILES "/" IMAGE_ROOT),
				     .home = path_join(box->path, BOX_FILES "/" BOX_HOME),
				     .label = xasprintf("%s%s", box->name, box->dir < 0 ? " (not made yet)" : ""),
				     .origin = wanted.origin };
	take_variables(&roots->own, &box->record);
	if (box->dir >= 0)
		strv_add_all(&roots->record,
			     ARGV(box->name, box->record.items[IMAGE_DIGEST], box->record.items[IMAGE_SOURCE]));
	return 0;
}

static void warn_of_copied_secrets(const struct context *context, const struct sandbox *sandbox, const char *source)
{
	AUTO(containerfile) containerfile = { 0 };
	AUTO(buf) text = { 0 };
	AUTO(error) no_containerfile = { 0 };
	AUTO(strv) found = { 0 };
	AUTO_FREE char *top = path_parent(source);
	AUTO_FD int project =
		context->policy->hide.len && *source == '/' ? dir_open(AT_FDCWD, sandbox->project) : -1;
	if (project < 0 || containerfile_load(source, &containerfile, &text, &no_containerfile) < 0)
		return;
	hidden_find(&context->policy->hide, project, "", &found);
	vec_each(hidden, &found) {
		AUTO_FREE char *path = path_join(sandbox->project, *hidden);
		if (!path_inside(path, top) || !containerfile_reads(&containerfile, path_below(path, top), true))
			continue;
		report_warning(
			context->report,
			"%s is hidden, but the build can copy it into the image unless .containerignore names it",
			*hidden);
		return;
	}
}

static int open_own(struct roots *roots, const struct context *context, const struct sandbox *sandbox,
		    struct error *err)
{
	const struct policy *policy = context->policy;
	struct name_rule box = policy->box;
	struct name_rule wanted = policy->image;
	AUTO(strv) earlier = { 0 };
	if (wanted.origin.rank > box.origin.rank)
		box.name = NULL;
	if (policy->enter && box.origin.rank != RANK_COMMAND_LINE && wanted.origin.rank != RANK_COMMAND_LINE) {
		rootfs_record_read(sandbox, &earlier);
		char *image = earlier.items[*earlier.items[ROOTFS_RECORD_DIGEST] ? ROOTFS_RECORD_DIGEST
										 : ROOTFS_RECORD_SOURCE];
		box = (struct name_rule){ *earlier.items[ROOTFS_RECORD_BOX] ? earlier.items[ROOTFS_RECORD_BOX]
									    : NULL,
					  { RANK_COMMAND_LINE, "--enter" } };
		wanted = (struct name_rule){ *image && !box.name ? image : NULL, box.origin };
	}
	if (box.name)
		return open_box(roots, context, box, wanted, err);
	if (!wanted.name)
		return 0;
	const struct image *image = get_image(roots, context, wanted, err);
	if (!image)
		return -1;
	warn_of_copied_secrets(context, sandbox, image->record.items[IMAGE_SOURCE]);
	roots->own = root_of_image(context, image, sandbox, "own", wanted.origin);
	strv_add_all(&roots->record,
		     ARGV("", image->record.items[IMAGE_DIGEST],
			  earlier.len ? earlier.items[ROOTFS_RECORD_SOURCE] : image->record.items[IMAGE_SOURCE]));
	return 0;
}

int roots_open(struct roots *roots, const struct context *context, const struct sandbox *sandbox, struct error *err)
{
	if (open_own(roots, context, sandbox, err) < 0)
		return -1;
	while (roots->record.len < ROOTFS_RECORD_SIDECARS)
		strv_add(&roots->record, "");
	vec_each(sidecar, &context->policy->sections.sidecars) {
		bool has_image = sidecar->image.name && !context->policy->no_sidecars;
		const struct image *image = has_image ? get_image(roots, context, sidecar->image, err) : NULL;
		if (has_image && !image)
			return fail_context(err, "sidecar %s", sidecar->name);
		AUTO_FREE char *user = xasprintf("sidecar-%s", sidecar->name);
		vec_push(&roots->of_sidecars,
			 image ? root_of_image(context, image, sandbox, user, sidecar->image.origin)
			       : (struct image_root){ 0 });
		if (image)
			strv_add(&roots->record, image->record.items[IMAGE_DIGEST]);
	}
	return 0;
}

void roots_warn_of_files_under_mount(const struct roots *roots, const struct context *context, const char *place)
{
	const char *in_home = path_below(place, context->user->real_home);
	const char *tree = in_home ? roots->own.home : roots->own.dir;
	AUTO_FD int top = roots->own.home ? dir_open(AT_FDCWD, tree) : -1;
	AUTO_FD int dir = top < 0 ? -1 : dir_walk(top, in_home ? in_home : place + 1, false);
	if (dir >= 0 && dir_is_empty(dir) == 0)
		report_warning(
			context->report,
			"the box has files of its own at %s, in %s; if another run removed that mount point, they are work of this one's that no review shows",
			place, tree);
}

void roots_free(struct roots *roots)
{
	image_root_free(&roots->own);
	vec_each(root, &roots->of_sidecars)
		image_root_free(root);
	vec_each(image, &roots->images)
		image_free(image);
	free(roots->of_sidecars.items);
	free(roots->images.items);
	box_free(&roots->box);
	strv_free(&roots->record);
}
