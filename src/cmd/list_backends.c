/* --list=backends: the ways in which sandboxes can be run from this machine, each tried as far as that is quick. */
#include "base/escape.h"
#include "cmd/doctor/probes.h"
#include "config/libexec.h"
#include "plan/host/cgroup.h"
#include "plan/host/kernel.h"

typedef int attempt(struct context *context, struct buf *detail, struct error *err);

static int try_fuse(struct context *context, struct buf *detail, struct error *err)
{
	AUTO_FREE char *program = kernel_find_fuse(err);
	buf_puts(detail, "--backend=fuse");
	return program ? probe_engine(context, ENGINE_FUSE, NULL, err) : -1;
}

static int try_kernel(struct context *context, struct buf *detail, struct error *err)
{
	buf_puts(detail, "--backend=kernel");
	return probe_engine(context, ENGINE_KERNEL, NULL, err);
}

static int try_cgroup(struct context *context, struct buf *detail, struct error *err)
{
	AUTO(cgroup_site) site = CGROUP_SITE_INIT;
	AUTO(strv) controllers = { 0 };
	strv_add_all(&controllers, ARGV("memory", "cpu", "pids"));
	buf_puts(detail, "--memory, --cpus and --pids");
	return cgroup_site_find(&site, &controllers, err);
}

/* A cluster's client comes from its administrator, so no package is named. */
static int need(const char *name, struct error *err)
{
	AUTO_FREE char *path = process_find(name);
	return path ? 0 : fail(err, "%s is not on PATH", name);
}

static int try_images(struct context *context, struct buf *detail, struct error *err)
{
	AUTO_FREE char *builder = process_find("buildah");
	buf_printf(detail, "--image and --box%s", builder ? "" : "; a Containerfile would need buildah");
	AUTO_FREE char *skopeo = kernel_find_program("skopeo", err);
	AUTO_FREE char *umoci = skopeo ? kernel_find_program("umoci", err) : NULL;
	return umoci ? 0 : -1;
}

static int try_server(struct context *context, struct buf *detail, struct error *err)
{
	AUTO_FREE char *program = libexec_find(SERVE_PROGRAM, err);
	buf_puts(detail, "--mcp and --serve");
	return program ? 0 : -1;
}

/* Has a cluster's own client say whether it can be used. */
static int ask(const char *const *argv, struct error *err)
{
	AUTO(capture) capture = { 0 };
	int code = need(argv[0], err) < 0 ? -1 : process_capture(argv, NULL, -1, &capture, err);
	const char *words = buf_text(capture.errors.len ? &capture.errors : &capture.out);
	return code > 0 ? fail(err, "%s %s fails: %.*s", argv[0], argv[1], (int)strcspn(words, "\n"), words) : code;
}

static int try_slurm(struct context *context, struct buf *detail, struct error *err)
{
	buf_puts(detail, "the controller answers; see contrib/slurm");
	return need("sbatch", err) < 0 ? -1 : ask(ARGV("scontrol", "ping"), err);
}

static int try_kubernetes(struct context *context, struct buf *detail, struct error *err)
{
	buf_puts(detail, "the cluster of kubectl's context answers; see contrib/kubernetes");
	return ask(ARGV("kubectl", "config", "current-context"), err) < 0
		       ? -1
		       : ask(ARGV("kubectl", "version", "--request-timeout=3s"), err);
}

int cmd_list_backends(struct context *context, struct error *err)
{
	static const struct {
		const char *name;
		attempt *try;
	} backends[] = { { "fuse", try_fuse },
			 { "kernel", try_kernel },
			 { "cgroup", try_cgroup },
			 { "images", try_images },
			 { "server", try_server },
			 { "slurm", try_slurm },
			 { "kubernetes", try_kubernetes } };
	AUTO(strv) cells = { 0 };
	json_auto_t *list = json_array();
	strv_add_all(&cells, ARGV("BACKEND", "USABLE", "DETAIL"));
	for (size_t i = 0; i < ARRAY_LEN(backends); i++) {
		AUTO(buf) found = { 0 };
		AUTO(error) fault = { 0 };
		bool usable = backends[i].try(context, &found, &fault) == 0;
		const char *detail = usable ? buf_text(&found) : fault.text;
		json_array_append_new(list, json_pack("{ss sb so}", "name", backends[i].name, "usable", usable,
						      "detail", json_text(detail)));
		strv_add_all(&cells, ARGV(backends[i].name, usable ? "yes" : "no"));
		strv_take(&cells, escape_text(detail));
	}
	return print_list(context, "backends", list, "<<<", &cells, "");
}
