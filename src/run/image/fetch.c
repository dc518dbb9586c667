#include "run/image/fetch.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "plan/host/kernel.h"
#include "run/image/build.h"
#include "run/image/context.h"
#include "sync/files/content.h"

/* In the work directory. */
#define LAYOUT "layout"
#define TAG "fetched"
#define JAILED_LAYOUT TOOL_WORK "/" LAYOUT ":" TAG

/* A registry's tag is not asked about again until the user says so. */
static char *key_of(const struct source *source, struct error *err)
{
	if (source->kind == SOURCE_CONTAINERFILE)
		return context_hash(source->path, CONTEXT_BY_STATUS, err);
	struct stat status = { 0 };
	AUTO_FREE char *file =
		source->path ? path_join(source->path, source->kind == SOURCE_LAYOUT ? "index.json" : "") : NULL;
	if (file)
		stat(file, &status);
	AUTO(buf) facts = { 0 };
	buf_printf(&facts, "%ju %jd %jd %s", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
		   (intmax_t)nanoseconds(status.st_ctim), source->text);
	return xstrdup(content_digest(&facts).hex);
}

static int copy_local(const struct tool_context *tools, const struct source *source, const char *transport,
		      struct error *err)
{
	AUTO(jail) jail = JAIL_INIT;
	AUTO_FREE char *from = xasprintf("%s:" TOOL_INPUT "%s%s", transport, source->tag ? ":" : "",
					 source->tag ? source->tag : "");
	/* Left as they are, an OCI image keeps its digest, and a docker archive's layers would pass for gzip. */
	const char *layers =
		text_after(transport, "oci") ? "--dest-oci-accept-uncompressed-layers" : "--format=oci";
	if (tool_plan(&jail, tools, "skopeo", NETWORK_NONE, source->path, err) < 0)
		return -1;
	/* It gives the files of an archive to their owners. */
	jail.plan.as_root = true;
	plan_add(&jail.plan, STEP_TMPFS, "/var/lib", NULL, (struct origin){ RANK_BUILT_IN, "skopeo" })->mode = 0755;
	return tool_run_jailed(&jail, tools->report,
			       ARGV("--insecure-policy", "--tmpdir=" TOOL_TEMPORARY, "copy", "--remove-signatures",
				    layers, from, "oci:" JAILED_LAYOUT),
			       err);
}

/* A newer docker archive is an OCI archive as well. */
static int copy_archive(const struct tool_context *tools, const struct source *source, struct error *err)
{
	AUTO(error) docker_error = { 0 };
	if (copy_local(tools, source, "docker-archive", &docker_error) == 0)
		return 0;
	if (!strstr(docker_error.text, "manifest.json"))
		return fail(err, "%s", docker_error.text);
	if (copy_local(tools, source, "oci-archive", err) == 0)
		return 0;
	if (!strstr(err->text, "index.json"))
		return -1;
	error_set(err, "it is neither an OCI nor a docker archive");
	return fail_advice(err, "if it holds a root file system, unpack it and name the directory");
}

/* On the host, where the user's credential helpers are. It writes only blobs, named by their digests. */
static int pull(const struct tool_context *tools, int work, const char *reference, struct error *err)
{
	AUTO_FREE char *from = xasprintf("docker://%s", reference);
	/* Not by its path, in which a colon would start the tag. */
	AUTO_FREE char *to = xasprintf("oci:/proc/%d/fd/%d/" LAYOUT ":" TAG, getpid(), work);
	return tool_run_on_host(
		"skopeo", tools->report,
		ARGV("copy", "--remove-signatures",
		     source_is_on_loopback(reference) ? "--src-tls-verify=false" : "--retry-times=2", from, to),
		err);
}

static int fill_layout(const struct tool_context *tools, int work, const struct source *source, struct error *err)
{
	if (source->kind == SOURCE_CONTAINERFILE)
		return build_image(tools, source->path, "oci:" JAILED_LAYOUT, err);
	if (source->kind == SOURCE_REGISTRY)
		return pull(tools, work, source->text, err);
	return source->transport ? copy_local(tools, source, source->transport, err)
				 : copy_archive(tools, source, err);
}

/* Sets *digest, unless that is NULL, to what the file's bytes really have. */
static json_t *load_json(int work, const char *dir, const char *name, struct digest *digest)
{
	AUTO_FD int parent = dir_walk(work, dir, false);
	AUTO(buf) text = { 0 };
	if (parent < 0 || !name || strchr(name, '/') ||
	    content_load((struct dir_entry){ parent, name, S_IFREG }, &text) < 0)
		return NULL;
	if (digest)
		*digest = content_digest(&text);
	return json_loadb(buf_text(&text), text.len, 0, NULL);
}

static json_t *load_blob(int work, const json_t *descriptor, struct digest *digest)
{
	const char *named = json_string_value(json_object_get(descriptor, "digest"));
	return load_json(work, LAYOUT "/blobs/sha256", named ? text_after(named, DIGEST_PREFIX) : NULL, digest);
}

static int write_record(int work, const struct source *source, struct digest *digest, struct error *err)
{
	json_auto_t *index = load_json(work, LAYOUT, "index.json", NULL);
	json_auto_t *manifest = load_blob(work, json_array_get(json_object_get(index, "manifests"), 0), digest);
	json_auto_t *config = load_blob(work, json_object_get(manifest, "config"), NULL);
	AUTO_FD int image = dir_open(work, "image");
	AUTO_FD int root = dir_open(image, IMAGE_ROOT);
	if (!config || root < 0)
		return fail(err, "it has no manifest, config or files; check it with skopeo inspect");

	if (source->kind == SOURCE_CONTAINERFILE)
		build_remove_mount_points(root);
	AUTO(strv) record = { 0 };
	strv_take(&record, xasprintf(DIGEST_PREFIX "%s", digest->hex));
	strv_add(&record, source->text);
	strv_take(&record, xasprintf("%ju", (uintmax_t)tree_size(root)));
	const json_t *variables = json_object_get(json_object_get(config, "config"), "Env");
	for (size_t i = 0; i < json_array_size(variables); i++)
		if (json_is_string(json_array_get(variables, i)))
			strv_add(&record, json_string_value(json_array_get(variables, i)));
	return file_replace_list(image, IMAGE_RECORD, &record, false) < 0
		       ? fail_errno(err, "cannot write its record")
		       : 0;
}

static int unpack(const struct tool_context *tools, int work, struct error *err)
{
	AUTO(jail) jail = JAIL_INIT;
	if (tree_remove(work, "storage") < 0 || tree_remove(work, "tmp") < 0 || tree_remove(work, "image") < 0 ||
	    mkdirat(work, "image", 0700) < 0)
		return fail_errno(err, "cannot unpack it in %s", tools->work_dir);
	if (tool_plan(&jail, tools, "umoci", NETWORK_NONE, NULL, err) < 0)
		return -1;
	return tool_run_jailed(&jail, tools->report,
			       ARGV("--log=error", "raw", "unpack", "--rootless", "--image=" JAILED_LAYOUT,
				    TOOL_WORK "/image/" IMAGE_ROOT),
			       err);
}

static int fetch_and_unpack(const struct cache *cache, const struct tool_context *tools, int work,
			    const struct source *source, struct image *image, struct error *err)
{
	struct digest digest;
	AUTO_FREE char *unpacker = kernel_find_program("umoci", err);
	if (!unpacker)
		return -1;
	report_note(tools->report, "%s %s",
		    source->kind == SOURCE_CONTAINERFILE ? "building"
		    : source->kind == SOURCE_REGISTRY    ? "pulling"
							 : "reading",
		    source->text);
	if (fill_layout(tools, work, source, err) < 0)
		return err->advised ? -1
				    : fail_advice(err, source->kind == SOURCE_REGISTRY
							       ? "check the name, the network and your login"
							       : "mend that, and try again");
	report_note(tools->report, "unpacking it");
	if (unpack(tools, work, err) < 0)
		return fail_advice(err, "the image is damaged or hostile, or the disk is full");
	return write_record(work, source, &digest, err) < 0 ? -1
							    : cache_publish(cache, work, digest.hex, image, err);
}

static int fetch_under_lock(const struct cache *cache, struct tool_context tools, const struct source *source,
			    const char *key, enum fetch when, struct image *image, struct error *err)
{
	AUTO_FD int work = cache_begin_work(cache, key, tools.report, err);
	if (work < 0)
		return -1;
	AUTO_FREE char *path = xasprintf("%s/.%s", cache->path, key);
	tools.work_dir = path;
	int made = when == FETCH_IF_MISSING && cache_find_by_key(cache, key, image) ? 0
		   : fetch_and_unpack(cache, &tools, work, source, image, err) < 0  ? -1
										    : 1;
	if (made > 0)
		cache_name(cache, key, image);
	tree_remove(AT_FDCWD, path);
	return made < 0 ? fail_context(err, "%s", source->text) : made;
}

static int find_by_digest(const struct cache *cache, const char *digest, struct image *image, struct error *err)
{
	AUTO(strv) all = { 0 };
	const char *start = digest + strlen(DIGEST_PREFIX);
	cache_list(cache, &all, NULL);
	const char *hex = strv_ceiling(&all, start);
	size_t count = 0;
	vec_each(name, &all)
		count += text_after(*name, start) != NULL;
	if (count != 1 || !cache_find(cache, hex, image))
		return fail(err, "%s image here has the digest %s; --list=images shows them",
			    count > 1 ? "more than one" : "no", digest);
	return 0;
}

int image_get(const struct state *state, const struct source *source, enum fetch when, struct report *report,
	      struct image *image, struct error *err)
{
	if (source->kind == SOURCE_DIRECTORY) {
		image->root = xstrdup(source->path);
		strv_add_all(&image->record, ARGV("", source->text, "0"));
		return 0;
	}
	AUTO(cache) cache = CACHE_INIT;
	if (cache_open(&cache, state, when != FETCH_NEVER, err) < 0)
		return -1;
	if (source->kind == SOURCE_DIGEST)
		return find_by_digest(&cache, source->text, image, err);
	AUTO_FREE char *status_key = key_of(source, err);
	if (!status_key || (when != FETCH_ANEW && cache_find_by_key(&cache, status_key, image)))
		return status_key ? 0 : -1;

	AUTO_FREE char *key = source->kind == SOURCE_CONTAINERFILE
				      ? context_hash(source->path, CONTEXT_BY_CONTENTS, err)
				      : xstrdup(status_key);
	if (!key)
		return -1;
	if (when == FETCH_NEVER) {
		cache_find_by_key(&cache, key, image);
		return 0;
	}
	int made = fetch_under_lock(&cache, (struct tool_context){ state->user, report }, source, key, when, image,
				    err);
	if (made >= 0)
		cache_name(&cache, status_key, image);
	return made;
}
