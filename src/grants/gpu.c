#include <glob.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "grants/grant.h"

#define DRIVER "/run/agentwrap/gpu"

int grant_sys(struct grant_context *context, struct origin origin, struct error *err)
{
	/* Nothing that asks about hardware needs these, and root could read secrets in them. */
	static const char *const private[] = { "/sys/firmware",     "/sys/fs/bpf",          "/sys/fs/pstore",
					       "/sys/kernel/debug", "/sys/kernel/security", "/sys/kernel/tracing" };
	if (plan_has_place(context->plan, "/sys"))
		return 0;
	if (grant_show(context, STEP_RO, "/sys", "/sys", origin, err) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_LEN(private); i++)
		plan_add(context->plan, STEP_MASK, private[i], NULL, origin);
	return 0;
}

/* Adds what it shows to shown, unless that is NULL. */
static int show_matches(struct grant_context *context, enum step_kind kind, const char *pattern, struct buf *shown,
			struct error *err)
{
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
		return 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		int type = grant_show(context, kind, path, path, context->grants->gpu.origin, err);
		if (type < 0)
			return -1;
		if (type && shown)
			buf_printf(shown, "%s%s", shown->len ? " " : "", path);
	}
	return 0;
}

/* A device that the user cannot open fails inside with a driver's message, which names no cause. */
static void warn_of_unusable(struct grant_context *context)
{
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	if (glob("/dev/{nvidiactl,kfd,dxg,dri/renderD*}", GLOB_BRACE, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO(error) closed = { 0 };
		if (grant_check_device(found.gl_pathv[i], &closed) < 0)
			report_warning(context->report, "%s: %s", context->grants->gpu.origin.label, closed.text);
	}
}

/*
 * NVIDIA's libraries have to match the kernel's driver, so no image can bring them. Cloud hosts keep the driver in
 * /usr/local/nvidia, and what they have of it elsewhere may be a script that leads there.
 */
static int show_driver(struct grant_context *context, struct origin origin, struct error *err)
{
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	if (glob("{/usr/{local/nvidia/lib64,lib/*64-linux-gnu,lib64,lib/wsl/lib}/"
		 "lib{cuda,cudadebugger,nvcuvid,nvidia-*,nvoptix,dxcore}.so*,/usr/{local/nvidia/,}bin/nvidia-smi}",
		 GLOB_BRACE, NULL, &found) != 0)
		return 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FREE char *place = path_join(DRIVER, path_name(found.gl_pathv[i]));
		if (!plan_has_place(context->plan, place) &&
		    grant_show(context, STEP_RO, found.gl_pathv[i], place, origin, err) < 0)
			return -1;
	}
	vec_push(&context->plan->prefixes, (struct variable){ xstrdup("LD_LIBRARY_PATH=" DRIVER), origin.label });
	vec_push(&context->plan->prefixes, (struct variable){ xstrdup("PATH=" DRIVER), origin.label });
	return 0;
}

/* The drivers' libraries lie below /usr or /opt, WSL's and ROCm's too, except on NixOS. */
int grant_gpu(struct grant_context *context, struct error *err)
{
	struct origin origin = context->grants->gpu.origin;
	AUTO(buf) devices = { 0 };
	if (!context->grants->gpu.value)
		return 0;
	if (show_matches(context, STEP_DEVICE, "/dev/{nvidia*,kfd,dxg,dri}", &devices, err) < 0 ||
	    show_matches(context, STEP_RO, "/run/opengl-driver*", NULL, err) < 0 ||
	    (context->facts->root && show_driver(context, origin, err) < 0) || grant_sys(context, origin, err) < 0)
		return -1;
	plan_note_grant(context->plan, "gpu", origin, "%s", devices.len ? devices.data : "none found");

	warn_of_unusable(context);
	if (!devices.len)
		report_warning(context->report, "%s: this machine has no GPU device; load the GPU's driver",
			       origin.label);
	/* CUDA has a setuid program make it on first use, which cannot work inside. */
	if (file_exists(AT_FDCWD, "/dev/nvidiactl") && !file_exists(AT_FDCWD, "/dev/nvidia-uvm"))
		report_warning(context->report,
			       "%s: CUDA needs /dev/nvidia-uvm; run nvidia-modprobe -u -c 0 on the host",
			       origin.label);
	return 0;
}
