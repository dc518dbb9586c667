/* --build: pulls or builds an image ahead of time. */
#include "cmd/actions.h"
#include "cmd/ui/json.h"
#include "run/image/fetch.h"

int cmd_build(struct context *context, struct error *err)
{
	const struct policy *policy = context->policy;
	AUTO(source) source = { 0 };
	AUTO(image) image = IMAGE_INIT;
	if (!policy->image.name)
		return fail_usage(
			err, "--build needs an image; add --image ./Containerfile, or the name of one to pull");
	if (source_parse(&source, policy->image.name, err) < 0)
		return -1;
	if (source.kind == SOURCE_DIRECTORY)
		return fail_usage(err, "%s is a directory, which is used as it is; just run with --image",
				  source.path);
	int made = state_open(&context->state, context->user, true, err) < 0
			   ? -1
			   : image_get(&context->state, &source, policy->force ? FETCH_ANEW : FETCH_IF_MISSING,
				       context->report, &image, err);
	if (made < 0)
		return -1;

	const char *digest = image.record.items[IMAGE_DIGEST];
	if (!made)
		report_note(context->report, "%s is here already; --force gets it anew", source.text);
	if (policy->json) {
		json_print(&context->view, json_pack("{ss so sb}", "digest", digest, "source",
						     json_text(source.text), "fetched", made));
	} else {
		view_printf(&context->view, STYLE_PLAIN, "%s", digest);
		view_end_line(&context->view);
	}
	return 0;
}
