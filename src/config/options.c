#include "config/options.h"

#include "base/text.h"
#include "config/setters.h"

#define FIELD(name) offsetof(struct policy, name)
#define AGENT(name) offsetof(struct agent, name)
#define ENTRY(name) offsetof(struct state_entry, name)
#define SIDECAR(name) offsetof(struct sidecar, name)
#define DOCS(name) offsetof(struct docs_source, name)

/* Sets of actions, for the column that says which of them take an option. */
#define ONLY(action) (1U << ACTION_##action)
_Static_assert(ACTION_LIST < 32, "each action that has a flag of its own needs a bit");
#define SERVERS (ONLY(MCP) | ONLY(SERVE))
#define ON_BOXES (ONLY(SNAPSHOT) | ONLY(RESTORE) | ONLY(REMOVE_SNAPSHOT) | ONLY(UNDO) | ONLY(REMOVE))
#define ON_SANDBOXES                                                                                   \
	(~(ONLY(PRINT_CONFIG) | ONLY(VERSION) | ONLY(HELP) | ONLY(DOCTOR) | ONLY(DEMO) | ONLY(SETUP) | \
	   ONLY(BUILD) | ONLY(UPDATE_DOCS) | ONLY(INIT) | ONLY(SERVE)))
#define SYNCS (ONLY(SYNC_OUT) | ONLY(SYNC_IN))
#define DELETES (ONLY(REMOVE) | ONLY(PRUNE))
#define RUNS (ONLY(RUN) | SERVERS)
#define APPLIES (ONLY(RUN) | ONLY(SYNC_OUT) | ONLY(IMPORT))

const char *const group_titles[GROUP_COUNT] = {
	"Actions", "Review and sync", "Agents", "Sandboxes", "Boxes",  "Serving",
	"Mounts",  "Environment",     "Grants", "Running",   "Output",
};

/* clang-format off */
const struct option options[] = {
	{ "check-diff", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "list the pending changes", .detail = ACTION_CHECK_DIFF, .common = true },
	{ "sync-out", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "apply them to the project", .detail = ACTION_SYNC_OUT, .common = true },
	{ "sync-in", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "discard them", .detail = ACTION_SYNC_IN, .common = true },
	{ "undo", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "reverse the latest sync or restore", .detail = ACTION_UNDO, .common = true },
	{ "import", NULL, ARG_OPTIONAL, "branch|ff-only", GROUP_ACTIONS, set_import,
	  "bring over the commits only", .detail = ACTION_IMPORT, .words = import_words, .implied = "branch" },
	{ "update", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "rebase a sandbox that stayed behind", .detail = ACTION_UPDATE },
	{ "unlock", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "clear the lock that a dead run left", .detail = ACTION_UNLOCK },
	{ "list", NULL, ARG_OPTIONAL, "sandboxes|snapshots|boxes|images|profiles|docs|backends", GROUP_ACTIONS, set_list,
	  "show what there is", .detail = ACTION_LIST, .words = list_words, .implied = "sandboxes" },
	{ "abort", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "stop the run; its changes stay pending", .detail = ACTION_ABORT },
	{ "grant", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "add hosts, ports or --mount-ro to the run", .detail = ACTION_GRANT },
	{ "revoke", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "take hosts or ports away from it", .detail = ACTION_REVOKE },
	{ "snapshot", NULL, ARG_OPTIONAL, "LABEL", GROUP_ACTIONS, set_label,
	  "save the pending changes, even during a run", .detail = ACTION_SNAPSHOT },
	{ "restore", NULL, ARG_ONE, "LABEL", GROUP_ACTIONS, set_source_label,
	  "go back to a snapshot, checkpoint @N, or @10m", .detail = ACTION_RESTORE },
	{ "remove-snapshot", NULL, ARG_ONE, "LABEL", GROUP_ACTIONS, set_label,
	  "delete it", .detail = ACTION_REMOVE_SNAPSHOT },
	{ "remove", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "delete the sandbox, if nothing is pending", .detail = ACTION_REMOVE },
	{ "prune", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "clear what crashes and deleted projects left", .detail = ACTION_PRUNE },
	{ "history", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "show runs, checkpoints, commits and hosts", .detail = ACTION_HISTORY },
	{ "replay", NULL, ARG_OPTIONAL, "LOG", GROUP_ACTIONS, set_replay,
	  "play the latest run's output back, or this log", .detail = ACTION_REPLAY },
	{ "build", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "pull or build the --image ahead of time", .detail = ACTION_BUILD },
	{ "init", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "write a Containerfile for an --agent", .detail = ACTION_INIT },
	{ "update-docs", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "fetch and index the named offline docs, or all", .detail = ACTION_UPDATE_DOCS },
	{ "setup", NULL, ARG_ONE, "AGENT", GROUP_ACTIONS, set_setup,
	  "install the shipped commands and skills for it", .detail = ACTION_SETUP },
	{ "mcp", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "serve sandboxes to an MCP client on stdio", .detail = ACTION_MCP },
	{ "serve", NULL, ARG_OPTIONAL, "[HOST:]PORT", GROUP_ACTIONS, set_serve,
	  "serve them over HTTP (default 127.0.0.1:8765)", .detail = ACTION_SERVE, .implied = "8765" },
	{ "doctor", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "check this machine and say how to fix it", .detail = ACTION_DOCTOR, .common = true },
	{ "demo", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "run, review and sync a temporary project", .detail = ACTION_DEMO, .common = true },
	{ "print-config", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "print the config template", .detail = ACTION_PRINT_CONFIG },
	{ "version", NULL, ARG_NONE, NULL, GROUP_ACTIONS, set_action,
	  "print the version", .detail = ACTION_VERSION },
	{ "help", NULL, ARG_OPTIONAL, "all", GROUP_ACTIONS, set_help,
	  "print the common options, or all of them", .detail = ACTION_HELP },

	{ "patch", NULL, ARG_NONE, NULL, GROUP_REVIEW, set_switch,
	  "show the changes line by line", .detail = FIELD(patch), .actions = ONLY(CHECK_DIFF), .common = true },
	{ "stat", NULL, ARG_NONE, NULL, GROUP_REVIEW, set_switch,
	  "count the changed lines", .detail = FIELD(stat), .actions = ONLY(CHECK_DIFF) },
	{ "commits", NULL, ARG_NONE, NULL, GROUP_REVIEW, set_switch,
	  "show each new commit with its patch", .detail = FIELD(commits), .actions = ONLY(CHECK_DIFF) },
	{ "difftool", NULL, ARG_OPTIONAL, "TOOL", GROUP_REVIEW, set_tool,
	  "open the changed files in your diff tool", .detail = FIELD(difftool), .actions = ONLY(CHECK_DIFF) },
	{ "mergetool", NULL, ARG_OPTIONAL, "TOOL", GROUP_REVIEW, set_tool,
	  "settle conflicts in your merge tool", .detail = FIELD(mergetool), .actions = ONLY(SYNC_OUT) },
	{ "exit-code", NULL, ARG_NONE, NULL, GROUP_REVIEW, set_switch,
	  "return 1 if anything is pending", .detail = FIELD(exit_code), .actions = ONLY(CHECK_DIFF) },
	{ "against", NULL, ARG_ONE, "NAME[:LABEL]", GROUP_REVIEW, set_against,
	  "compare with that sandbox, its snapshot, or @N", .actions = ONLY(CHECK_DIFF) },
	{ "reviewed", NULL, ARG_ONE, "ID", GROUP_REVIEW, set_text,
	  "apply only the changes of the review with this id", .detail = FIELD(reviewed), .actions = ONLY(SYNC_OUT) },
	{ "sync-exclude", "sync.exclude", ARG_ONE, "PATTERN", GROUP_REVIEW, add_pattern,
	  "leave matching paths pending", .detail = FIELD(sync_exclude) },
	{ "sync-only", "sync.only", ARG_ONE, "PATTERN", GROUP_REVIEW, add_pattern,
	  "leave all other paths pending", .detail = FIELD(sync_only) },
	{ "sync-ignored", "sync.ignored", ARG_NONE, NULL, GROUP_REVIEW, set_switch,
	  "treat git-ignored files like any other", .detail = FIELD(sync_ignored) },
	{ "interactive", NULL, ARG_NONE, NULL, GROUP_REVIEW, set_switch,
	  "choose by file and hunk", .detail = FIELD(interactive), .actions = ONLY(RUN) | SYNCS },
	{ "force", NULL, ARG_NONE, NULL, GROUP_REVIEW, set_switch,
	  "in a conflict the sandbox's side wins", .detail = FIELD(force),
	  .actions = APPLIES | DELETES | ONLY(SYNC_IN) | ONLY(SNAPSHOT) | ONLY(BUILD) | ONLY(SETUP) },
	{ "sync-risky", NULL, ARG_NONE, NULL, GROUP_REVIEW, set_switch,
	  "also apply held changes", .detail = FIELD(sync_risky), .actions = APPLIES },
	{ "sign-imports", "sync.sign-imports", ARG_NONE, NULL, GROUP_REVIEW, set_switch,
	  "re-create imported commits, signed", .detail = FIELD(sign_imports), .actions = APPLIES },
	{ "no-sign-imports", NULL, ARG_NONE, NULL, GROUP_REVIEW, clear_switch,
	  "do not, whatever the config says", .detail = FIELD(sign_imports), .actions = APPLIES },
	{ "after", "run.after", ARG_ONE, "keep|ask|sync-out|import|import-ff", GROUP_REVIEW, set_choice,
	  "what to do when the command ends", .detail = FIELD(after), .words = after_words, .actions = ONLY(RUN) },
	{ NULL, "sync.hold", ARG_ONE, NULL, GROUP_REVIEW, add_pattern, .detail = FIELD(held) },
	{ NULL, "sync.undo-limit", ARG_ONE, NULL, GROUP_REVIEW, set_size, .detail = FIELD(undo_limit) },

	{ "agent", "run.agent", ARG_ONE, "AGENT", GROUP_AGENTS, set_agent,
	  "run it unattended; words after -- are appended", .actions = ONLY(RUN) | ONLY(INIT) },
	{ "chat", NULL, ARG_NONE, NULL, GROUP_AGENTS, set_switch,
	  "no project: work in ~/Documents/agentwrap", .detail = FIELD(chat), .actions = ONLY(RUN) },
	{ "profile", "run.profile", ARG_ONE, "PROFILE", GROUP_AGENTS, add_profile,
	  "a named set of grants, such as npm or github", .detail = 0 },
	{ "no-profile", "run.auto-profile", ARG_NONE, NULL, GROUP_AGENTS, set_switch,
	  "do not choose a profile from the command", .detail = FIELD(no_profile), .negated = true },
	{ "docs", "run.docs", ARG_ONE, "DOCS", GROUP_AGENTS, add_docs,
	  "show offline docs, with a search tool", .detail = 0 },
	{ "no-sidecars", "run.sidecars", ARG_NONE, NULL, GROUP_AGENTS, set_switch,
	  "start no MCP sidecar", .detail = FIELD(no_sidecars), .negated = true },

	{ "name", "run.name", ARG_ONE, "NAME", GROUP_SANDBOXES, set_name,
	  "another sandbox of the same project", .actions = ON_SANDBOXES },
	{ "enter", NULL, ARG_NONE, NULL, GROUP_SANDBOXES, set_switch,
	  "run in the sandbox that is running, if it is", .detail = FIELD(enter), .actions = ONLY(RUN) },
	{ "resume", NULL, ARG_NONE, NULL, GROUP_SANDBOXES, set_switch,
	  "repeat the latest run; an agent continues", .detail = FIELD(resume), .actions = ONLY(RUN) },
	{ "from", NULL, ARG_ONE, "LABEL", GROUP_SANDBOXES, set_source_label,
	  "start a sandbox from that snapshot, or @N", .actions = ONLY(RUN) },
	{ "mode", "run.mode", ARG_ONE, "review|write|read|discard|none", GROUP_SANDBOXES, set_choice,
	  "what becomes of writes to the project", .detail = FIELD(mode), .words = mode_words, .actions = RUNS },
	{ "dirty", "run.dirty", ARG_ONE, "include|ignore", GROUP_SANDBOXES, set_choice,
	  "ignore: start from HEAD, without your edits", .detail = FIELD(dirty), .words = dirty_words,
	  .actions = RUNS },
	{ "hide", "run.hide", ARG_ONE, "PATTERN", GROUP_SANDBOXES, add_hidden,
	  "keep matching project files out of the sandbox", .detail = FIELD(hide), .actions = RUNS },
	{ "all", NULL, ARG_NONE, NULL, GROUP_SANDBOXES, set_switch,
	  "prune every idle sandbox that has nothing pending", .detail = FIELD(all), .actions = ONLY(PRUNE) },
	{ "timeout", "run.timeout", ARG_ONE, "DURATION", GROUP_SANDBOXES, set_duration,
	  "end the run after this long, as in 90s or 1h30m", .detail = FIELD(timeout), .actions = RUNS },
	{ "memory", "run.memory", ARG_ONE, "SIZE", GROUP_SANDBOXES, set_memory,
	  "limit the memory of all its processes, as in 4G", .detail = FIELD(limits.memory), .actions = RUNS },
	{ "cpus", "run.cpus", ARG_ONE, "N", GROUP_SANDBOXES, set_cpus,
	  "limit them to this many processors' time", .detail = FIELD(limits.cpus), .actions = RUNS },
	{ "pids", "run.pids", ARG_ONE, "N", GROUP_SANDBOXES, set_pids,
	  "limit the number of processes and threads", .detail = FIELD(limits.pids), .actions = RUNS },
	{ "git-user-name", "run.git-user-name", ARG_ONE, "TEXT", GROUP_SANDBOXES, set_git_name,
	  "the name on commits made inside", .detail = 0 },
	{ "git-user-email", "run.git-user-email", ARG_ONE, "TEXT", GROUP_SANDBOXES, set_git_email,
	  "the address on commits made inside", .detail = 0 },

	{ "image", "run.image", ARG_ONE, "IMAGE", GROUP_BOXES, set_image,
	  "run on this root; changes to it are dropped", .detail = FIELD(image),
	  .actions = RUNS | ONLY(BUILD) | ONLY(INIT) },
	{ "box", "run.box", ARG_ONE, "NAME", GROUP_BOXES, set_box,
	  "a root and a home that last", .actions = RUNS | ON_BOXES },
	{ "root", NULL, ARG_NONE, NULL, GROUP_BOXES, set_switch,
	  "be uid 0 inside, to install packages", .detail = FIELD(as_root), .actions = RUNS },

	{ "max-sandboxes", "serve.max-sandboxes", ARG_ONE, "N", GROUP_SERVING, set_most_sandboxes,
	  "refuse to have more at once (default 256)", .actions = SERVERS },
	{ "expire", "serve.expire", ARG_ONE, "DURATION", GROUP_SERVING, set_duration,
	  "end a sandbox that is unused for this long", .detail = FIELD(serving.expiry), .actions = SERVERS },
	{ "server-name", "serve.name", ARG_ONE, "NAME", GROUP_SERVING, add_server_name,
	  "answer requests for this host name too", .actions = ONLY(SERVE) },

	{ "mount-ro", "mounts.ro", ARG_ONE, "SRC[:DEST]", GROUP_MOUNTS, add_mount,
	  "show SRC read-only, at DEST if given", .detail = MOUNT_RO, .common = true },
	{ "mount-rw", "mounts.rw", ARG_ONE, "SRC[:DEST]", GROUP_MOUNTS, add_mount,
	  "show SRC; writes go straight to the host", .detail = MOUNT_RW, .common = true },
	{ "mount-to-ro", "mounts.to-ro", ARG_TWO, "SRC DEST", GROUP_MOUNTS, add_mount,
	  "--mount-ro for paths that hold a colon", .detail = MOUNT_RO, .joiner = " -> " },
	{ "mount-to-rw", "mounts.to-rw", ARG_TWO, "SRC DEST", GROUP_MOUNTS, add_mount,
	  "--mount-rw for paths that hold a colon", .detail = MOUNT_RW, .joiner = " -> " },
	{ "mount-overlay", "mounts.overlay", ARG_ONE, "SRC[:DEST]", GROUP_MOUNTS, add_mount,
	  "show SRC; writes stay in the sandbox", .detail = MOUNT_OVERLAY },
	{ "mount-home", "mounts.home", ARG_NONE, NULL, GROUP_MOUNTS, set_switch,
	  "show the whole home read-only", .detail = FIELD(mount_home) },
	{ "no-mount", "mounts.skip", ARG_ONE, "ITEM", GROUP_MOUNTS, add_skipped_mount,
	  "drop a built-in or config mount, by path or name", .detail = 0 },
	{ NULL, "mounts.ro-require", ARG_ONE, NULL, GROUP_MOUNTS, add_mount,
	  .detail = MOUNT_RO, .if_missing = MISSING_FAIL },
	{ NULL, "mounts.rw-require", ARG_ONE, NULL, GROUP_MOUNTS, add_mount,
	  .detail = MOUNT_RW, .if_missing = MISSING_FAIL },
	{ NULL, "mounts.rw-create", ARG_ONE, NULL, GROUP_MOUNTS, add_mount,
	  .detail = MOUNT_RW, .if_missing = MISSING_CREATE },
	{ NULL, "mounts.mask", ARG_ONE, NULL, GROUP_MOUNTS, add_mount, .detail = MOUNT_MASK },

	{ "clearenv", "env.clear", ARG_NONE, NULL, GROUP_ENV, set_switch,
	  "keep only PATH, HOME, USER and TERM", .detail = FIELD(clear_env) },
	{ "setenv", "env.set", ARG_TWO, "VAR VALUE", GROUP_ENV, add_variable,
	  "set a variable", .joiner = "=" },
	{ "unsetenv", "env.unset", ARG_ONE, "GLOB", GROUP_ENV, add_variable_glob,
	  "drop matching variables", .detail = ENV_UNSET },
	{ "keep-env", "env.keep", ARG_ONE, "GLOB", GROUP_ENV, add_variable_glob,
	  "pass matching variables, even secrets", .detail = ENV_KEEP },

	{ "allow-net", "network.allow", ARG_OPTIONAL, "host|isolated|none", GROUP_GRANTS, set_choice,
	  "the host's network, or a private NAT", .detail = FIELD(network), .words = network_words,
	  .implied = "host", .common = true },
	{ "allow-domain", "network.domain", ARG_ONE, "HOST[:PORT]", GROUP_GRANTS, add_domain,
	  "reach this host, through a proxy", .common = true },
	{ NULL, "network.ignore", ARG_ONE, NULL, GROUP_GRANTS, add_ignored_domain, .detail = FIELD(grants.ignored) },
	{ NULL, "network.ignore-at-start", ARG_ONE, NULL, GROUP_GRANTS, add_ignored_domain,
	  .detail = FIELD(grants.ignored_at_start) },
	{ NULL, "network.caution", ARG_TWO, NULL, GROUP_GRANTS, add_caution, .joiner = " -> " },
	{ "allow-host-port", "network.host-port", ARG_ONE, "PORT", GROUP_GRANTS, add_host_port,
	  "reach this port of the host's loopback", .detail = 0 },
	{ "publish", "network.publish", ARG_ONE, "[HOSTPORT:]PORT", GROUP_GRANTS, add_published_port,
	  "offer a port inside on the host's loopback", .detail = 0 },
	{ "allow-ssh", "grants.ssh", ARG_ONE, "HOST", GROUP_GRANTS, add_ssh_host,
	  "log in to this host with your key", .detail = 0 },
	{ "allow-x11", "grants.x11", ARG_OPTIONAL, "real|virtual|none", GROUP_GRANTS, set_choice,
	  "your X display, or a private one", .detail = FIELD(grants.x11), .words = x11_words, .implied = "real" },
	{ "allow-wayland", "grants.wayland", ARG_NONE, NULL, GROUP_GRANTS, set_grant,
	  "your Wayland compositor", .detail = FIELD(grants.wayland) },
	{ "allow-clipboard", "grants.clipboard", ARG_NONE, NULL, GROUP_GRANTS, set_grant,
	  "set your clipboard, and paste images", .detail = FIELD(grants.clipboard) },
	{ "allow-dbus", "grants.dbus", ARG_NONE, NULL, GROUP_GRANTS, set_grant,
	  "your session bus, and the keyrings", .detail = FIELD(grants.dbus) },
	{ "allow-keyring", "grants.keyring", ARG_NONE, NULL, GROUP_GRANTS, set_grant,
	  "your keyring files, read-only", .detail = FIELD(grants.keyring) },
	{ "allow-flatpak", "grants.flatpak", ARG_NONE, NULL, GROUP_GRANTS, set_grant,
	  "flatpak's runtime directories", .detail = FIELD(grants.flatpak) },
	{ "allow-gpu", "grants.gpu", ARG_NONE, NULL, GROUP_GRANTS, set_grant,
	  "the GPU's devices and libraries, and /sys", .detail = FIELD(grants.gpu) },
	{ "allow-device", "grants.device", ARG_ONE, "SRC[:DEST]", GROUP_GRANTS, add_device,
	  "one device, at DEST if given", .detail = 0 },
	{ "allow-nested", "grants.nested", ARG_NONE, NULL, GROUP_GRANTS, set_grant,
	  "user namespaces, for another sandbox inside", .detail = FIELD(grants.nested) },
	{ "allow-apptainer", "grants.apptainer", ARG_NONE, NULL, GROUP_GRANTS, set_grant,
	  "what Apptainer needs to run an image", .detail = FIELD(grants.apptainer) },
	{ "cap-add", "grants.capability", ARG_ONE, "NAME", GROUP_GRANTS, add_capability,
	  "one capability, within the sandbox", .detail = 0 },
	{ "save", NULL, ARG_NONE, NULL, GROUP_GRANTS, set_switch,
	  "with --grant: also for the project's later runs", .detail = FIELD(save), .actions = ONLY(GRANT) },

	{ "backend", "run.backend", ARG_ONE, "auto|fuse|kernel", GROUP_RUN, set_choice,
	  "the overlay engine; kernel is faster", .detail = FIELD(backend), .words = backend_words },
	{ "no-log", "run.log", ARG_NONE, NULL, GROUP_RUN, set_switch,
	  "do not record the output", .detail = FIELD(no_log), .negated = true },
	{ "log-limit", "run.log-limit", ARG_ONE, "SIZE", GROUP_RUN, set_size,
	  "stop recording after this much (default 100M)", .detail = FIELD(log_limit), .actions = ONLY(RUN) },
	{ NULL, "run.disk-reserve", ARG_ONE, NULL, GROUP_RUN, set_size, .detail = FIELD(disk_reserve) },
	{ NULL, "run.checkpoint-limit", ARG_ONE, NULL, GROUP_RUN, set_size_or_none, .detail = FIELD(checkpoint_limit) },
	{ "dry-run", NULL, ARG_NONE, NULL, GROUP_RUN, set_switch,
	  "print what would be done; change nothing", .detail = FIELD(dry_run),
	  .actions = SERVERS | APPLIES | DELETES | ONLY(SYNC_IN) | ONLY(UNDO) | ONLY(UNLOCK) | ONLY(ABORT) |
		     ONLY(SNAPSHOT) | ONLY(RESTORE) | ONLY(REMOVE_SNAPSHOT) | ONLY(SETUP) | ONLY(UPDATE_DOCS) },

	{ "json", NULL, ARG_NONE, NULL, GROUP_OUTPUT, set_switch,
	  "report as JSON", .detail = FIELD(json),
	  .actions = ~(ONLY(MCP) | ONLY(DEMO) | ONLY(PRINT_CONFIG) | ONLY(REPLAY)) },
	{ "follow", NULL, ARG_NONE, NULL, GROUP_OUTPUT, set_switch,
	  "with --history, wait for more", .detail = FIELD(follow), .actions = ONLY(HISTORY) },
	{ "quiet", "output.quiet", ARG_NONE, NULL, GROUP_OUTPUT, set_quiet,
	  "print only warnings and errors", .detail = 0 },
	{ "verbose", "output.verbose", ARG_NONE, NULL, GROUP_OUTPUT, set_verbose,
	  "also print skipped mounts and other details", .detail = 0 },
	{ "color", "output.color", ARG_ONE, "auto|always|never", GROUP_OUTPUT, set_choice,
	  "when to colour reports", .detail = FIELD(color), .words = color_words },

	{ NULL, "agent.command", ARG_ONE, NULL, GROUP_AGENTS, set_words, .detail = AGENT(command) },
	{ NULL, "agent.always", ARG_ONE, NULL, GROUP_AGENTS, set_words, .detail = AGENT(always) },
	{ NULL, "agent.unattended", ARG_ONE, NULL, GROUP_AGENTS, set_words, .detail = AGENT(unattended) },
	{ NULL, "agent.subcommand", ARG_ONE, NULL, GROUP_AGENTS, set_text, .detail = AGENT(subcommand) },
	{ NULL, "agent.resume", ARG_ONE, NULL, GROUP_AGENTS, set_words, .detail = AGENT(resume) },
	{ NULL, "agent.resume-unless", ARG_ONE, NULL, GROUP_AGENTS, set_words, .detail = AGENT(resume_unless) },
	{ NULL, "agent.unattended-env", ARG_TWO, NULL, GROUP_AGENTS, add_pair,
	  .detail = AGENT(unattended_env), .joiner = "=" },
	{ NULL, "agent.inner-sandbox-off", ARG_ONE, NULL, GROUP_AGENTS, set_words, .detail = AGENT(inner_off) },
	{ NULL, "agent.inner-sandbox-on", ARG_TWO, NULL, GROUP_AGENTS, add_pair, .detail = AGENT(inner_on), .joiner = ":" },
	{ NULL, "agent.base-url", ARG_ONE, NULL, GROUP_AGENTS, add_variable_name, .detail = AGENT(base_urls) },
	{ NULL, "agent.key", ARG_ONE, NULL, GROUP_AGENTS, add_variable_name, .detail = AGENT(keys) },
	{ NULL, "agent.secret", ARG_ONE, NULL, GROUP_AGENTS, add_text, .detail = AGENT(secrets) },
	{ NULL, "agent.provider", ARG_ONE, NULL, GROUP_AGENTS, add_provider, .detail = 0 },
	{ NULL, "agent.login-help", ARG_ONE, NULL, GROUP_AGENTS, set_text, .detail = AGENT(login_help) },
	{ NULL, "agent.install", ARG_ONE, NULL, GROUP_AGENTS, set_text, .detail = AGENT(install) },
	{ NULL, "agent.state", ARG_ONE, NULL, GROUP_AGENTS, add_state, .detail = 0 },
	{ NULL, "agent.owns", ARG_ONE, NULL, GROUP_AGENTS, add_owned_path, .detail = 0 },
	{ NULL, "agent.state-env", ARG_ONE, NULL, GROUP_AGENTS, set_state_variable, .detail = 0 },
	{ NULL, "agent.login", ARG_ONE, NULL, GROUP_AGENTS, add_state_entry, .detail = ENTRY_LOGIN },
	{ NULL, "agent.login-field", ARG_TWO, NULL, GROUP_AGENTS, add_pair, .detail = AGENT(valid), .joiner = "=" },
	{ NULL, "agent.login-stamp", ARG_ONE, NULL, GROUP_AGENTS, add_text, .detail = AGENT(stamps) },
	{ NULL, "agent.login-account", ARG_ONE, NULL, GROUP_AGENTS, add_text, .detail = AGENT(accounts) },
	{ NULL, "agent.login-refresh", ARG_ONE, NULL, GROUP_AGENTS, add_text, .detail = AGENT(refresh_tokens) },
	{ NULL, "agent.login-expiry", ARG_ONE, NULL, GROUP_AGENTS, add_text, .detail = AGENT(expiries) },
	{ NULL, "agent.login-key", ARG_ONE, NULL, GROUP_AGENTS, add_text, .detail = AGENT(api_keys) },
	{ NULL, "agent.login-servers", ARG_TWO, NULL, GROUP_AGENTS, add_pair,
	  .detail = AGENT(login_servers), .joiner = ":" },
	{ NULL, "agent.transcripts", ARG_TWO, NULL, GROUP_AGENTS, add_state_entry,
	  .detail = ENTRY_TRANSCRIPTS, .joiner = ":" },
	{ NULL, "agent.project-dir", ARG_ONE, NULL, GROUP_AGENTS, set_layout_dir, .detail = ENTRY(layout.dir) },
	{ NULL, "agent.project-dir-keeps", ARG_ONE, NULL, GROUP_AGENTS, set_layout_text, .detail = ENTRY(layout.keeps) },
	{ NULL, "agent.project-dir-limit", ARG_ONE, NULL, GROUP_AGENTS, set_layout_limit, .detail = ENTRY(layout.limit) },
	{ NULL, "agent.project-marker", ARG_ONE, NULL, GROUP_AGENTS, set_layout_text, .detail = ENTRY(layout.marker) },
	{ NULL, "agent.project-field", ARG_ONE, NULL, GROUP_AGENTS, set_layout_text, .detail = ENTRY(layout.field) },
	{ NULL, "agent.memory", ARG_ONE, NULL, GROUP_AGENTS, add_memory, .detail = 0 },
	{ NULL, "agent.copy", ARG_ONE, NULL, GROUP_AGENTS, add_state_entry, .detail = ENTRY_COPY },
	{ NULL, "agent.commands", ARG_ONE, NULL, GROUP_AGENTS, add_copy_words, .detail = ENTRY(commands) },
	{ NULL, "agent.key-commands", ARG_ONE, NULL, GROUP_AGENTS, add_copy_words, .detail = ENTRY(key_commands) },
	{ NULL, "agent.by-project", ARG_ONE, NULL, GROUP_AGENTS, add_copy_words, .detail = ENTRY(by_project) },
	{ NULL, "agent.variables", ARG_ONE, NULL, GROUP_AGENTS, add_copy_words, .detail = ENTRY(variables) },
	{ NULL, "agent.key-file", ARG_ONE, NULL, GROUP_AGENTS, add_key_file, .detail = ENTRY_COPY },
	{ NULL, "agent.drop", ARG_ONE, NULL, GROUP_AGENTS, add_state_entry, .detail = ENTRY_DROP },
	{ NULL, "agent.ro", ARG_ONE, NULL, GROUP_AGENTS, add_state_entry, .detail = ENTRY_RO },
	{ NULL, "agent.instructions", ARG_ONE, NULL, GROUP_AGENTS, add_instructions, .detail = ENTRY_RO },
	{ NULL, "agent.overlay", ARG_ONE, NULL, GROUP_AGENTS, add_state_entry, .detail = ENTRY_OVERLAY },
	{ NULL, "agent.sessions", ARG_ONE, NULL, GROUP_AGENTS, add_pattern, .detail = AGENT(sessions) },
	{ NULL, "agent.keep", ARG_ONE, NULL, GROUP_AGENTS, add_pattern, .detail = AGENT(keep) },
	{ NULL, "agent.mcp-stdio", ARG_ONE, NULL, GROUP_AGENTS, set_text, .detail = AGENT(mcp_stdio) },
	{ NULL, "agent.mcp-http", ARG_ONE, NULL, GROUP_AGENTS, set_text, .detail = AGENT(mcp_http) },
	{ NULL, "agent.mcp-file", ARG_ONE, NULL, GROUP_AGENTS, set_text, .detail = AGENT(mcp_file) },
	{ NULL, "agent.mcp-place", ARG_ONE, NULL, GROUP_AGENTS, set_mcp_place, .detail = AGENT(mcp_place) },
	{ NULL, "agent.mcp-words", ARG_ONE, NULL, GROUP_AGENTS, set_words, .detail = AGENT(mcp_words) },
	{ NULL, "agent.mcp-env", ARG_ONE, NULL, GROUP_AGENTS, set_variable_name, .detail = AGENT(mcp_variable) },
	{ NULL, "agent.add-on", ARG_TWO, NULL, GROUP_AGENTS, add_add_on,
	  .detail = AGENT(add_ons), .joiner = " -> " },

	{ NULL, "sidecar.command", ARG_ONE, NULL, GROUP_AGENTS, set_words, .detail = SIDECAR(command) },
	{ NULL, "sidecar.transport", ARG_ONE, "stdio|http", GROUP_AGENTS, set_choice,
	  .detail = SIDECAR(transport), .words = transport_words },
	{ NULL, "sidecar.port", ARG_ONE, NULL, GROUP_AGENTS, set_port, .detail = SIDECAR(port) },
	{ NULL, "sidecar.path", ARG_ONE, NULL, GROUP_AGENTS, set_url_path, .detail = SIDECAR(path) },
	{ NULL, "sidecar.wait", ARG_ONE, NULL, GROUP_AGENTS, set_seconds, .detail = SIDECAR(seconds) },
	{ NULL, "sidecar.project", ARG_NONE, NULL, GROUP_AGENTS, set_switch, .detail = SIDECAR(sees_project) },
	{ NULL, "sidecar.image", ARG_ONE, NULL, GROUP_AGENTS, set_image, .detail = SIDECAR(image) },
	{ NULL, "sidecar.ro", ARG_ONE, NULL, GROUP_AGENTS, add_mount,
	  .detail = MOUNT_RO, .if_missing = MISSING_FAIL },
	{ NULL, "sidecar.rw", ARG_ONE, NULL, GROUP_AGENTS, add_mount,
	  .detail = MOUNT_RW, .if_missing = MISSING_FAIL },
	{ NULL, "sidecar.set", ARG_TWO, NULL, GROUP_AGENTS, add_variable, .joiner = "=" },
	{ NULL, "sidecar.secret", ARG_ONE, NULL, GROUP_AGENTS, add_variable_glob, .detail = ENV_KEEP },

	{ NULL, "docs.git", ARG_ONE, NULL, GROUP_AGENTS, set_text, .detail = DOCS(git) },
	{ NULL, "docs.branch", ARG_ONE, NULL, GROUP_AGENTS, set_text, .detail = DOCS(branch) },
	{ NULL, "docs.dir", ARG_ONE, NULL, GROUP_AGENTS, set_path, .detail = DOCS(dir) },
	{ NULL, "docs.url", ARG_ONE, NULL, GROUP_AGENTS, set_text, .detail = DOCS(url) },
	{ NULL, "docs.subdir", ARG_ONE, NULL, GROUP_AGENTS, set_text, .detail = DOCS(subdir) },
};
/* clang-format on */

const size_t option_count = ARRAY_LEN(options);

const struct option *option_by_flag(const char *flag)
{
	for (size_t i = 0; i < option_count; i++)
		if (options[i].flag && streq(options[i].flag, flag))
			return &options[i];
	return NULL;
}

const struct option *option_by_key(const char *key)
{
	for (size_t i = 0; i < option_count; i++)
		if (options[i].key && strcasecmp(options[i].key, key) == 0)
			return &options[i];
	return NULL;
}

const char *option_guess_flag(const char *word)
{
	const char *const *const guesses[] = {
		ARGV("check-diff", "diff", "status", "review", "changes", "pending", "show", "check", "compare"),
		ARGV("sync-out", "apply", "accept", "approve", "merge", "commit", "sync"),
		ARGV("sync-in", "discard", "reject", "reset", "revert", "drop", "clean"),
		ARGV("undo", "rollback"),
		ARGV("list", "ls", "ps"),
		ARGV("remove", "rm", "delete", "destroy"),
		ARGV("abort", "stop", "kill", "cancel"),
		ARGV("prune", "gc", "cleanup"),
		ARGV("snapshot", "save", "checkpoint"),
		ARGV("resume", "continue"),
		ARGV("replay", "log", "logs"),
		ARGV("history", "timeline", "checkpoints"),
		ARGV("enter", "attach", "join"),
	};
	for (size_t i = 0; i < ARRAY_LEN(guesses); i++)
		if (text_index(guesses[i] + 1, word) >= 0)
			return guesses[i][0];
	return NULL;
}

const char *option_complete_flag(const char *word)
{
	for (size_t i = 0; i < option_count; i++)
		if (options[i].flag && options[i].group != GROUP_ACTIONS && text_after(options[i].flag, word))
			return options[i].flag;
	return NULL;
}

const char *option_suggest_flag(const char *word)
{
	const char *guessed = option_guess_flag(word);
	if (guessed)
		return guessed;
	struct suggestion suggestion = { .word = word };
	for (size_t i = 0; i < option_count; i++)
		if (options[i].flag)
			suggestion_offer(&suggestion, options[i].flag);
	return suggestion.best;
}

const char *option_suggest_key(const char *word)
{
	const char *dot = strchr(word, '.');
	const struct option *as_flag = option_by_flag(dot ? dot + 1 : word);
	if (as_flag && as_flag->key)
		return as_flag->key;
	for (size_t i = 0; dot && i < option_count; i++)
		if (options[i].key && strcasecmp(strchrnul(options[i].key, '.'), dot) == 0)
			return options[i].key;

	struct suggestion suggestion = { .word = word };
	for (size_t i = 0; i < option_count; i++)
		if (options[i].key)
			suggestion_offer(&suggestion, options[i].key);
	return suggestion.best;
}
