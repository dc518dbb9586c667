#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "config/argv.h"
#include "config/ini.h"
#include "plan/environment.h"
#include "unit.h"

/* A made-up host on which every source exists, with the project /home/me/app. */
struct scene {
	struct user user;
	struct policy policy;
	struct strv projects;
	struct facts facts;
	struct plan plan;
	struct error err;
};

static void scene_free(struct scene *scene)
{
	plan_free(&scene->plan);
	facts_free(&scene->facts);
	policy_free(&scene->policy);
	strv_free(&scene->projects);
	error_free(&scene->err);
}

static void set_scene(struct scene *scene, const char *config, const char *const *words)
{
	static char *const environment[] = { "PATH=/bin",        "HOME=/home/me", "DISPLAY=:0",
					     "SSH_AUTH_SOCK=/s", "AWS_KEY=k",     NULL };
	scene->user = (struct user){ .uid = 1000,
				     .gid = 1000,
				     .home = "/home/me",
				     .real_home = "/home/me",
				     .cwd = "/",
				     .state = "/home/me/.state",
				     .real_state = "/home/me/.state" };
	scene->policy = (struct policy){ .home = "/home/me", .cwd = "/" };
	ck_assert_int_eq(
		policy_read_ini(&scene->policy, config, (struct ini_source){ "config", RANK_CONFIG }, &scene->err),
		0);
	ck_assert_int_eq(policy_read_argv(&scene->policy, words, &scene->err), 0);
	strv_add(&scene->projects, "/home/me/app");
	scene->facts = (struct facts){ .user = &scene->user,
				       .policy = &scene->policy,
				       .projects = &scene->projects,
				       .environment = environment,
				       .shell_profile = xstrdup(""),
				       .cwd = xstrdup("/home/me/app") };
	if (scene->policy.command.len)
		scene->facts.program = xstrdup(scene->policy.command.items[0]);
	vec_each(rule, &scene->policy.mounts)
		vec_push(&scene->facts.mounts, (struct host_mount){ .kind = rule->kind,
								    .source = xstrdup(rule->source),
								    .dest = xstrdup(rule->dest),
								    .type = S_IFDIR,
								    .origin = rule->origin });
}

static int build(struct scene *scene)
{
	return plan_build(&scene->plan, &scene->facts, "/history", &scene->err);
}

static void plan_scene(struct scene *scene, const char *config, const char *const *words)
{
	set_scene(scene, config, words);
	ck_assert_msg(build(scene) == 0, "%s", scene->err.text);
}

static const char *kind_at(const struct scene *scene, const char *place)
{
	vec_each(step, &scene->plan.steps)
		if (streq(step->dest, place))
			return step_names[step->kind];
	return "nothing";
}

static const char *value_of(const struct scene *scene, const char *name)
{
	const struct variable *variable = plan_variable(&scene->plan, name);
	return variable ? variable->text + strlen(name) + 1 : NULL;
}

TEST(by_default_the_project_lies_in_an_empty_home_without_a_network)
{
	AUTO(scene) scene = { 0 };
	plan_scene(&scene, "", ARGV("--"));
	ck_assert_str_eq(kind_at(&scene, "/home/me"), "tmpfs");
	ck_assert_str_eq(kind_at(&scene, "/home/me/app"), "project");
	ck_assert_str_eq(kind_at(&scene, "/tmp"), "tmpfs");
	ck_assert_int_eq(scene.plan.network.value, NETWORK_NONE);
	ck_assert_str_eq(scene.plan.argv.items[0], "bash");
	vec_each(step, &scene.plan.steps)
		ck_assert_msg(step->kind != STEP_RW || streq(step->source, "/history"), "%s", step->dest);
}

TEST(each_step_comes_after_those_above_it)
{
	AUTO(scene) scene = { 0 };
	plan_scene(&scene, "", ARGV("--mount-ro=/x:/a/b/c", "--mount-ro=/y:/a.b", "--mount-rw=/z:/a"));
	for (size_t i = 1; i < scene.plan.steps.len; i++)
		ck_assert_int_lt(path_compare(scene.plan.steps.items[i - 1].dest, scene.plan.steps.items[i].dest),
				 0);
	ck_assert_str_eq(plan_parent(&scene.plan, "/a/b/c")->dest, "/a");
}

TEST(a_typed_mount_replaces_the_configs_at_and_below_its_place)
{
	AUTO(scene) scene = { 0 };
	plan_scene(&scene, "[mounts]\nrw = /data\nrw = /data/out\nrw = /database\n", ARGV("--mount-ro=/data"));
	ck_assert_str_eq(kind_at(&scene, "/data"), "ro");
	ck_assert_str_eq(kind_at(&scene, "/data/out"), "nothing");
	ck_assert_str_eq(kind_at(&scene, "/database"), "rw");
}

TEST(a_mount_that_shows_nothing_new_is_left_out)
{
	AUTO(scene) scene = { 0 };
	plan_scene(&scene, "[mounts]\nro = /a\nro = /a/same\nro = /b:/a/other\nrw = /c\nro = /c/safe\n",
		   ARGV("--"));
	ck_assert_str_eq(kind_at(&scene, "/a/same"), "nothing");
	ck_assert_str_eq(kind_at(&scene, "/a/other"), "ro");
	ck_assert_str_eq(kind_at(&scene, "/c/safe"), "ro");
}

TEST(a_config_cannot_make_the_project_writable)
{
	AUTO(scene) scene = { 0 };
	plan_scene(&scene, "[mounts]\nrw = ~/app\n", ARGV("--"));
	ck_assert_str_eq(kind_at(&scene, "/home/me/app"), "project");
}

static const char *const taken_places[] = { "/x:/proc", "/x:/proc/sys", "/x:/dev", "/x:/home/me/app" };

TEST_EACH(a_mount_cannot_take_the_place_of_a_project_or_of_proc, taken_places)
{
	AUTO(scene) scene = { 0 };
	set_scene(&scene, "", ARGV("--mount-rw", taken_places[row]));
	ck_assert_int_eq(build(&scene), -1);
	assert_has(scene.err.text, "give another DEST");
}

TEST(a_secret_is_masked_in_every_mount_that_would_show_it)
{
	AUTO(scene) scene = { 0 };
	set_scene(&scene, "", ARGV("--mount-ro=/data", "--mount-ro=/data:/again", "--mount-ro=/data/key:/asked"));
	vec_push(&scene.facts.secrets,
		 (struct host_secret){ .path = xstrdup("/data/key"), .origin = { RANK_BUILT_IN, "secret" } });
	ck_assert_int_eq(build(&scene), 0);
	ck_assert_str_eq(kind_at(&scene, "/data/key"), "mask");
	ck_assert_str_eq(kind_at(&scene, "/again/key"), "mask");
	ck_assert_str_eq(kind_at(&scene, "/asked"), "ro");
}

static void add_secret(struct scene *scene, const char *path, const char *const *neighbours)
{
	struct host_secret secret = { .path = xstrdup(path), .origin = { RANK_CONFIG, "secret" } };
	for (; neighbours && *neighbours; neighbours++)
		vec_push(&secret.neighbours, (struct host_entry){ xstrdup(*neighbours), NULL, S_IFREG });
	vec_push(&scene->facts.secrets, secret);
}

TEST(a_secret_file_is_left_out_of_a_directory_that_is_shown_read_only)
{
	AUTO(scene) scene = { 0 };
	set_scene(&scene, "", ARGV("--mount-ro=/data", "--mount-rw=/x:/data/in/own", "--mount-rw=/data:/rw"));
	add_secret(&scene, "/data/in/key", ARGV("/data/in/key", "/data/in/file", "/data/in/own"));
	ck_assert_int_eq(build(&scene), 0);
	ck_assert_str_eq(kind_at(&scene, "/data/in"), "ro-tmpfs");
	ck_assert_str_eq(kind_at(&scene, "/data/in/key"), "nothing");
	ck_assert_str_eq(kind_at(&scene, "/data/in/file"), "ro");
	ck_assert_str_eq(kind_at(&scene, "/data/in/own"), "rw");
	ck_assert_str_eq(kind_at(&scene, "/rw/in"), "rw");
	ck_assert_str_eq(kind_at(&scene, "/rw/in/key"), "mask");
}

static const char *const outer_mounts[] = { "--mount-ro=/data", "--mount-rw=/data" };

TEST_EACH(a_secret_inside_another_makes_no_hole_in_it, outer_mounts)
{
	AUTO(scene) scene = { 0 };
	set_scene(&scene, "", ARGV(outer_mounts[row]));
	add_secret(&scene, "/data/in/key", ARGV("/data/in/key", "/data/in/file"));
	add_secret(&scene, "/data/in", NULL);
	ck_assert_int_eq(build(&scene), 0);
	ck_assert_str_eq(kind_at(&scene, "/data/in"), "mask");
	ck_assert_str_eq(kind_at(&scene, "/data/in/file"), "nothing");
}

TEST(a_mount_below_a_repeated_link_goes_where_the_link_leads)
{
	AUTO(scene) scene = { 0 };
	set_scene(&scene, "", ARGV("--mount-ro=/x:/link/x"));
	vec_push(&scene.facts.links,
		 (struct host_link){ .path = xstrdup("/link"), .target = xstrdup("var/real"), .reason = "link" });
	ck_assert_int_eq(build(&scene), 0);
	ck_assert_str_eq(kind_at(&scene, "/link"), "symlink");
	ck_assert_str_eq(kind_at(&scene, "/var/real/x"), "ro");
}

TEST(the_environment_is_inherited_without_secrets_and_the_sessions_sockets)
{
	AUTO(scene) scene = { 0 };
	plan_scene(&scene, "", ARGV("--"));
	ck_assert_ptr_null(value_of(&scene, "AWS_KEY"));
	ck_assert_pstr_eq(value_of(&scene, "AGENTWRAP_ACTIVE"), "1");
	ck_assert_ptr_null(value_of(&scene, "DISPLAY"));
	ck_assert_ptr_null(value_of(&scene, "SSH_AUTH_SOCK"));
}

TEST(a_cleared_environment_keeps_the_basics_and_what_is_named)
{
	AUTO(scene) scene = { 0 };
	plan_scene(&scene, "", ARGV("--keep-env=DISP*", "--clearenv"));
	ck_assert_pstr_eq(value_of(&scene, "PATH"), "/bin");
	ck_assert_pstr_eq(value_of(&scene, "DISPLAY"), ":0");
	ck_assert_ptr_null(value_of(&scene, "AWS_KEY"));
}

TEST(setting_comes_last_but_the_command_line_overrules_the_config)
{
	AUTO(scene) scene = { 0 };
	plan_scene(&scene, "[env]\nset = AWS_ZONE=z\n", ARGV("--setenv", "AWS_USER", "u", "--unsetenv=AWS_*"));
	ck_assert_pstr_eq(value_of(&scene, "AWS_USER"), "u");
	ck_assert_ptr_null(value_of(&scene, "AWS_ZONE"));
	ck_assert_ptr_null(value_of(&scene, "AWS_KEY"));
}

TEST(without_a_shell_profile_no_shell_sees_the_command)
{
	AUTO(scene) scene = { 0 };
	plan_scene(&scene, "", ARGV("--", "echo", "$HOME; x"));
	assert_made(joined(&scene.plan.argv), "echo|$HOME; x|");
}

TEST(with_a_shell_profile_the_command_stays_separate_words)
{
	AUTO(scene) scene = { 0 };
	set_scene(&scene, "", ARGV("--", "echo", "$HOME; x"));
	replace_text(&scene.facts.shell_profile, xstrdup("export A=1\n"));
	scene.facts.profile_has_code = true;
	ck_assert_int_eq(build(&scene), 0);
	AUTO_FREE char *words = joined(&scene.plan.argv);
	ck_assert(text_after(words, "bash|"));
	ck_assert(text_ends_with(words, "|echo|$HOME; x|"));
}
