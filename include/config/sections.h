/* What the sections [agent], [sidecar NAME] and [docs NAME] describe, as plain data. */
#pragma once

#include "base/error.h"
#include "base/strv.h"
#include "config/mounts.h"
#include "config/variables.h"

/* How the sandbox gets an entry of an agent's state from the host, and whether changes come back. */
enum state_entry_kind { ENTRY_LOGIN, ENTRY_TRANSCRIPTS, ENTRY_COPY, ENTRY_RO, ENTRY_OVERLAY, ENTRY_DROP };

/* In a profile, the project's part in the name of its directory of transcripts. */
#define PROJECT_MARK "@PROJECT@"

/* How an agent keeps the transcripts of its projects apart. With none of these set, it does not. */
struct project_layout {
	char *dir;    /* the name of a project's directory, with PROJECT_MARK for its path */
	char *keeps;  /* a glob for the characters of the path that stay; each other becomes a dash */
	int limit;    /* the length past which the rest of the path becomes a hash; or 0 */
	char *marker; /* in place of those, the file in each directory that holds its project's path */
	char *field;  /* the JSON key by which a transcript names its working directory */
};

struct state_entry {
	enum state_entry_kind kind;
	char *source;  /* on the host */
	char *name;    /* in the state's directory */
	char *pattern; /* for transcripts: the files below it that come back */
	struct origin origin;
	struct project_layout layout; /* for transcripts */

	/* For a copy, whose name may be a glob. */
	struct strv commands;     /* globs for the keys that hold commands */
	struct strv key_commands; /* those of them that print the agent's key */
	struct strv by_project;   /* the JSON members that have an entry for each project */
	struct strv variables;    /* those that set variables */
	bool holds_key;

	bool has_imports; /* for a read-only file */
};

/* One directory of an agent's. */
struct state_rule {
	char *path;
	char *variable;       /* that names it inside; or NULL */
	struct strv moved_by; /* the host's variables that decide where it is */
	char *instructions;   /* the file in it that every conversation starts with; or NULL */
	VEC(struct state_entry) entries;
	struct strv memory; /* directories below it */
	struct origin origin;
};

/* The host's file for a name that the entry matches, for the caller to free. */
char *state_entry_source(const struct state_entry *entry, const char *name);

struct pair {
	char *first;
	char *second;
	struct origin origin;
};

NAMED_VEC(pairs, struct pair);

void pairs_free(struct pairs *pairs);

struct agent {
	char *name; /* the profile's */
	struct origin origin;
	bool shipped;

	struct strv command;
	struct strv always;
	struct strv unattended;
	struct strv resume;        /* go last, to continue the latest conversation */
	struct strv resume_unless; /* words by which the user has chosen one already */
	char *subcommand;          /* that takes a task, which --agent puts before any words */
	struct pairs unattended_env;
	struct strv inner_off; /* empty if it has no sandbox of its own */
	struct pairs inner_on; /* a file or flag, and the key in it that turns that on; empty if it always is */

	struct strv base_urls;
	struct strv keys;
	struct strv secrets; /* further variables of its own, each as GLOB or GLOB if VARIABLE */
	struct name_rules providers;
	char *login_help;
	char *install; /* a shell command for a Containerfile */

	VEC(struct state_rule) states;
	struct strv places;   /* every host path that is, or would by default be, its own */
	struct strv sessions; /* patterns in its directories: conversations and memory that never reach the host */
	struct strv keep;     /* what else outlasts a reset */
	struct pairs valid;
	struct strv stamps;
	struct pairs
		login_servers; /* a member with the tokens of MCP servers, and what says which are a project's */

	/* Fields of one provider's login. */
	struct strv accounts;
	struct strv refresh_tokens;
	struct strv expiries;
	struct strv api_keys;

	char *mcp_stdio;
	char *mcp_http;
	char *mcp_file;
	struct strv mcp_words;
	char *mcp_variable;
	char *mcp_place; /* for the file, below a directory in its first state; or NULL */

	struct pairs add_ons; /* a kind, and the host directory for it */
};

NAMED_VEC(agents, struct agent);

enum transport { TRANSPORT_STDIO, TRANSPORT_HTTP };
extern const char *const transport_words[];

struct sidecar {
	char *name;
	struct origin origin;
	struct strv command;
	struct choice transport;
	int port;
	char *path;
	int seconds; /* that it may take to start; 0 for the default */
	bool sees_project;
	struct name_rule image;
	struct mount_rules mounts;
	struct env_rules env;
};

/* Exactly one of git, dir and url is set once the policy is checked. */
struct docs_source {
	char *name;
	struct origin origin;
	char *git;
	char *dir;
	char *url;
	char *branch;
	char *subdir;
};

struct sections {
	struct agents agents;
	VEC(struct sidecar) sidecars;
	VEC(struct docs_source) docs;
};

enum { SECTION_NAME_LIMIT = 32, SECTION_LIMIT = 100 };

/* Whether it can name a sidecar or docs. Such a name is safe in a path, in JSON and in TOML. */
bool is_section_name(const char *name);

/* Each finds the section of that name, or adds it. The pointer lasts until the next is added. */
struct agent *sections_agent(struct sections *sections, const char *name, struct origin origin);
struct sidecar *sections_sidecar(struct sections *sections, const char *name, struct origin origin);
struct docs_source *sections_docs(struct sections *sections, const char *name, struct origin origin);

struct agent *agents_find(const struct agents *agents, const char *name);

/* The name by which it is started. */
const char *agent_program(const struct agent *agent);
void agents_free(struct agents *agents);

/* Once all files are read: fails on a section that lacks a key, or whose keys do not fit together. */
int sections_check(const struct sections *sections, struct error *err);
void sections_free(struct sections *sections);
