#include "plan/host/tools.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/text.h"
#include "plan/host/script_dirs.h"
#include "plan/host/script_needs.h"
#include "plan/host/script_secrets.h"
#include "plan/host/unasked.h"

enum { INTERPRETER_LIMIT = 4, SHEBANG_LIMIT = 256 };

static bool has_marker(struct facts *facts, const char *prefix)
{
	vec_each(marker, &home_rules_read(&facts->home_rules, facts->user)->markers)
		if (file_exists_in(prefix, *marker))
			return true;
	return false;
}

/* The directory of packages that path lies in; or NULL. */
static char *packages_around(const char *path)
{
	const char *packages = strstr(path, "/node_modules/");
	if (packages)
		return xstrndup(path, (size_t)(packages - path) + strlen("/node_modules"));
	const char *cellar = strstr(path, "/Cellar/");
	return cellar && cellar > path ? xstrndup(path, (size_t)(cellar - path)) : NULL;
}

static bool show_directory(struct facts *facts, const char *dir, const char *reason)
{
	AUTO(resolved) found = { 0 };
	if (unasked_is_shown(facts, dir))
		return true;
	if (resolve(dir, &found) < 0 || found.links.len || found.type != S_IFDIR ||
	    unasked_objection(facts, dir, S_IFDIR) || unasked_is_declined(facts, dir, dir))
		return false;
	unasked_mount(facts, dir, S_IFDIR, reason);
	return true;
}

/* The rest of a checkout is someone's work. */
static bool show_prefix(struct facts *facts, const char *prefix, const char *reason)
{
	bool is_whole = !file_exists_in(prefix, ".git") && show_directory(facts, prefix, reason);
	if (is_whole)
		unasked_mask_installation(facts, prefix);
	return is_whole;
}

static void show_libraries(struct facts *facts, const char *prefix, const char *reason)
{
	for (const char *const *name = ARGV("lib", "lib64", "libexec"); *name; name++) {
		AUTO_FREE char *path = path_join(prefix, *name);
		if (file_exists_in(prefix, *name))
			show_directory(facts, path, reason);
	}
}

bool tools_show_installation(struct facts *facts, const char *bin, const char *reason)
{
	AUTO_FREE char *packages = packages_around(bin);
	AUTO_FREE char *prefix = path_parent(bin);
	if (packages)
		return show_directory(facts, packages, reason);
	if (!streq(path_name(bin), "bin"))
		return false;
	if (has_marker(facts, prefix) && show_prefix(facts, prefix, reason))
		return true;
	/* The home's own lib is no more a part of its bin than any other directory there. */
	if (!streq(prefix, facts->user->real_home))
		show_libraries(facts, prefix, reason);
	return false;
}

/* A program that was not found by way of its directory brings its neighbours only if they belong to it. */
static void show_installation_of(struct facts *facts, const char *program, const char *reason)
{
	AUTO_FREE char *packages = packages_around(program);
	AUTO_FREE char *bin = path_parent(program);
	AUTO_FREE char *prefix = path_parent(bin);
	AUTO_FREE char *own_library = path_join("lib", path_name(program));
	if (packages)
		show_directory(facts, packages, reason);
	else if (streq(path_name(bin), "bin") && !unasked_is_shown(facts, prefix) &&
		 (has_marker(facts, prefix) || file_exists_in(prefix, own_library)) &&
		 !show_prefix(facts, prefix, reason) && file_exists_in(prefix, ".git"))
		show_libraries(facts, prefix, reason);
}

/* The program that a script's first line names, looking through env; NULL if it is no script of the user's. */
static char *interpreter_of(const struct facts *facts, const char *real, int dir, const char *program)
{
	if (written_root(&facts->written, real))
		return NULL;
	char head[SHEBANG_LIMIT + 1] = { 0 };
	AUTO_FD int fd = file_open_regular(dir, program);
	if (fd < 0 || read(fd, head, SHEBANG_LIMIT) < 2 || !text_after(head, "#!"))
		return NULL;

	head[strcspn(head, "\n")] = '\0';
	char *rest;
	const char *word = strtok_r(head + 2, " \t", &rest);
	if (word && streq(path_name(word), "env"))
		do
			word = strtok_r(NULL, " \t", &rest);
		while (word && (*word == '-' || strchr(word, '=')));
	return word ? xstrdup(word) : NULL;
}

const char *tools_search_path(const struct facts *facts)
{
	const char *search = getenv("PATH");
	vec_each(rule, &facts->policy->env)
		if (rule->verb == ENV_SET && text_after(rule->text, "PATH="))
			search = text_after(rule->text, "PATH=");
	return search;
}

static char *find_program(const struct facts *facts, const char *name)
{
	return strchr(name, '/') ? path_absolute(facts->cwd, name)
				 : process_find_in(tools_search_path(facts), name);
}

static void show_package_of(struct facts *facts, const char *real, const char *reason)
{
	AUTO(strv) needs = { 0 };
	if (!unasked_is_shown(facts, real))
		script_needs_of_command(facts, real, &needs);
	vec_each(path, &needs) {
		AUTO(resolved) found = { 0 };
		if (resolve(*path, &found) == 0 && !found.links.len &&
		    !unasked_objection(facts, *path, found.type) && !unasked_is_declined(facts, *path, *path) &&
		    !script_holds_secret(*path))
			unasked_mount(facts, *path, found.type, reason);
	}
}

/*
 * Returns the interpreter that it needs in turn, if any. What a sandbox could have written asks for nothing.
 * With refusals, nothing but PATH wants the program.
 */
static char *show_program(struct facts *facts, const char *name, const char *reason, struct report *refusals)
{
	AUTO_FREE char *path = find_program(facts, name);
	AUTO(resolved) found = { 0 };
	if (!path || resolve(path, &found) < 0 || found.type != S_IFREG || access(found.real, X_OK) < 0 ||
	    unasked_is_planted(facts, &found))
		return NULL;
	if (!unasked_is_shown(facts, found.real) &&
	    (unasked_objection(facts, found.real, S_IFREG) || unasked_is_declined(facts, found.real, found.real)))
		return NULL;

	vec_each(link, &found.links)
		if (!unasked_is_shown(facts, link->path)) {
			show_installation_of(facts, link->path, reason);
			facts_add_link(facts, link, reason);
		}
	show_installation_of(facts, found.real, reason);
	if (refusals && !unasked_is_shown(facts, found.real) &&
	    script_dirs_refuses(facts, found.real, reason, refusals))
		return NULL;
	show_package_of(facts, found.real, reason);
	unasked_mount(facts, found.real, S_IFREG, reason);
	return interpreter_of(facts, found.real, AT_FDCWD, found.real);
}

static void show_with_interpreters(struct facts *facts, const char *name, const char *reason)
{
	AUTO_FREE char *program = xstrdup(name);
	for (int depth = 0; program && depth < INTERPRETER_LIMIT; depth++)
		replace_text(&program, show_program(facts, program, reason, NULL));
}

/* Most entries need nothing that is not shown, and a few calls tell that. */
void tools_show_entry(struct facts *facts, int dir, const char *path, const char *name, const char *reason,
		      struct report *report)
{
	AUTO_FREE char *entry = path_join(path, name);
	AUTO_FREE char *target = link_read(dir, name);
	AUTO_FREE char *interpreter = !target               ? interpreter_of(facts, entry, dir, name)
				      : strchr(target, '/') ? show_program(facts, entry, reason, report)
							    : NULL;
	if (interpreter &&
	    (path_inside(interpreter, facts->user->home) || path_inside(interpreter, facts->user->real_home)))
		show_with_interpreters(facts, interpreter, reason);
}

static const char *objection_to_named(struct facts *facts, const struct resolved *found)
{
	if (facts_planted_link(facts, found))
		return "leads through a link that a sandbox could have planted";
	if (unasked_is_shown(facts, found->real))
		return NULL;
	const char *objection = unasked_objection(facts, found->real, found->type);
	return !objection && found->type == S_IFREG && file_holds_key(found->real) ? "holds a private key"
										   : objection;
}

void tools_show_named(struct facts *facts, const char *path, const char *reason, struct report *report)
{
	AUTO(resolved) found = { 0 };
	if (resolve(path, &found) < 0 || found.type == S_IFCHR || unasked_is_declined(facts, path, found.real))
		return;
	const char *objection = objection_to_named(facts, &found);
	if (objection) {
		unasked_warn(facts, path, reason, objection, report);
		return;
	}
	facts_add_links(facts, &found, reason);
	show_with_interpreters(facts, path, reason);
	unasked_mount(facts, found.real, found.type, reason);
}

/* The directories that a path enters only to leave by ".." do not exist inside. */
static char *without_dot_dot(const struct facts *facts, const char *name)
{
	AUTO_FREE char *parent = path_parent(name);
	AUTO(resolved) found = { 0 };
	if (!strstr(name, "/../") || resolve(parent, &found) < 0 || facts_planted_link(facts, &found))
		return xstrdup(name);
	return path_join(found.real, path_name(name));
}

void gather_command(struct facts *facts)
{
	static const char reason[] = "the command needs it";
	if (facts->policy->grants.apptainer.value)
		show_with_interpreters(facts, "apptainer", reason);
	vec_each(agent, &facts->agents)
		if (*agent != facts->policy->runs)
			show_with_interpreters(facts, agent_program(*agent), reason);
	if (facts->profile_has_code || !facts->policy->command.len)
		show_with_interpreters(facts, "bash", reason);
	if (facts->policy->command.len) {
		facts->program = without_dot_dot(facts, facts->policy->command.items[0]);
		show_with_interpreters(facts, facts->program, reason);
	}
}
