#include "plan/host/tools.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/text.h"

enum { INTERPRETER_LIMIT = 4, SHEBANG_LIMIT = 256 };

static bool is_shown(const struct facts *facts, const char *path)
{
	if (path_within_any(path, facts->projects))
		return true;
	vec_each(state, &facts->states)
		if (path_within(path, state->real))
			return false;
	vec_each(mount, &facts->mounts)
		if (streq(mount->source, mount->dest) && path_within(path, mount->source))
			return true;
	return false;
}

/* A directory that holds the user's data as well is never one tool's own. */
static bool is_too_wide(const struct facts *facts, const char *dir)
{
	AUTO_FREE char *data = path_join(facts->user->real_home, ".local/share");
	return path_within(data, dir) || path_within(dir, facts->user->real_state);
}

static void show(struct facts *facts, char *real, mode_t type, const char *reason)
{
	if (!is_shown(facts, real) && !is_too_wide(facts, real) && !facts_try_skip(facts, real))
		facts_add_mount(
			facts,
			(struct host_mount){ MOUNT_RO, real, real, type, false, { RANK_BUILT_IN, reason }, false });
}

static bool holds_any(const char *dir, const char *const *names)
{
	for (; *names; names++) {
		AUTO_FREE char *path = path_join(dir, *names);
		if (file_exists(AT_FDCWD, path))
			return true;
	}
	return false;
}

/* The directory that a program was installed into as a whole, or NULL if it stands alone. */
static char *installation_of(const char *program)
{
	const char *packages = strstr(program, "/node_modules/");
	if (packages)
		return xstrndup(program, (size_t)(packages - program) + strlen("/node_modules"));
	const char *cellar = strstr(program, "/Cellar/");
	if (cellar && cellar > program)
		return xstrndup(program, (size_t)(cellar - program));

	AUTO_FREE char *bin = path_parent(program);
	AUTO_FREE char *prefix = path_parent(bin);
	const char *name = path_name(program);
	AUTO_FREE char *own_library = path_join("lib", name);
	if (!streq(path_name(bin), "bin"))
		return NULL;
	if (holds_any(prefix, ARGV("pyvenv.cfg", "conda-meta", "lib/node_modules")))
		return take_ptr(&prefix);
	if (!holds_any(prefix, ARGV(own_library)))
		return NULL;
	/* The rest of a checkout is someone's work. */
	return holds_any(prefix, ARGV(".git")) ? path_join(prefix, "lib") : take_ptr(&prefix);
}

static void show_installation(struct facts *facts, const char *program, const char *reason)
{
	AUTO_FREE char *root = installation_of(program);
	AUTO(resolved) found = { 0 };
	if (root && resolve(root, &found) == 0 && !found.links.len)
		show(facts, root, S_IFDIR, reason);
}

/* The program that a script's first line names, looking through env; NULL if it is no script. */
static char *interpreter_of(const char *program)
{
	char head[SHEBANG_LIMIT + 1] = { 0 };
	AUTO_FD int fd = file_open_regular(AT_FDCWD, program);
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

/* By the PATH that the command will have. */
static char *find_program(const struct facts *facts, const char *name)
{
	const char *search = getenv("PATH");
	vec_each(rule, &facts->policy->env)
		if (rule->verb == ENV_SET && text_after(rule->text, "PATH="))
			search = text_after(rule->text, "PATH=");
	return strchr(name, '/') ? path_absolute(facts->cwd, name) : process_find_in(search, name);
}

/* Returns the interpreter that it needs in turn, if any. What a sandbox could have written asks for nothing. */
static char *show_program(struct facts *facts, const char *name)
{
	static const char reason[] = "the command needs it";
	AUTO_FREE char *path = find_program(facts, name);
	AUTO(resolved) found = { 0 };
	if (!path || resolve(path, &found) < 0 || found.type != S_IFREG || access(found.real, X_OK) < 0 ||
	    facts_planted_link(facts, &found) || facts_writable_root(facts, found.real))
		return NULL;

	facts_add_links(facts, &found, reason);
	vec_each(link, &found.links)
		if (!is_shown(facts, link->path))
			show_installation(facts, link->path, reason);
	if (!is_shown(facts, found.real))
		show_installation(facts, found.real, reason);
	show(facts, found.real, S_IFREG, reason);
	return interpreter_of(found.real);
}

static void show_command(struct facts *facts, const char *name)
{
	AUTO_FREE char *program = xstrdup(name);
	for (int depth = 0; program && depth < INTERPRETER_LIMIT; depth++)
		replace_text(&program, show_program(facts, program));
}

void tools_show_named(struct facts *facts, const char *path, const char *reason, struct report *report)
{
	AUTO(resolved) found = { 0 };
	if (resolve(path, &found) < 0 || is_shown(facts, found.real))
		return;
	if (facts_planted_link(facts, &found) || is_too_wide(facts, found.real)) {
		report_warning(report, "%s: %s is not shown, since that would show too much", reason, path);
		return;
	}
	facts_add_links(facts, &found, reason);
	show_command(facts, path);
	show(facts, found.real, found.type, reason);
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

/* Shows the directory some levels above what a variable names. */
static void show_environment(struct facts *facts, const char *variable, const char *up, const char *reason)
{
	const char *value = getenv(variable);
	if (!value || *value != '/')
		return;
	AUTO_FREE char *path = path_absolute(value, up);
	AUTO(resolved) found = { 0 };
	if (resolve(path, &found) < 0 || found.type != S_IFDIR || facts_planted_link(facts, &found))
		return;
	facts_add_links(facts, &found, reason);
	show(facts, found.real, S_IFDIR, reason);
}

void gather_tools(struct facts *facts)
{
	show_environment(facts, "NVM_DIR", ".", "active nvm");
	show_environment(facts, "NVM_BIN", "..", "active nvm");
	show_environment(facts, "CONDA_EXE", "../..", "active conda");
	show_environment(facts, "CONDA_PREFIX", ".", "active conda");

	if (facts->policy->grants.apptainer.value)
		show_command(facts, "apptainer");
	vec_each(agent, &facts->agents)
		if (*agent != facts->policy->runs)
			show_command(facts, agent_program(*agent));
	if (facts->profile_has_code || !facts->policy->command.len)
		show_command(facts, "bash");
	if (facts->policy->command.len) {
		facts->program = without_dot_dot(facts, facts->policy->command.items[0]);
		show_command(facts, facts->program);
	}
}
