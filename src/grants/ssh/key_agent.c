#include "grants/ssh/key_agent.h"

#include <errno.h>
#include <sha2.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/encoding.h"
#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/process.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "grants/ssh/key.h"

#define SOCKET_NAME "agent"

/* ssh-agent is often set-gid, which would cancel the death signal. It keeps debuggers away by itself. */
static _Noreturn void exec_agent(const char *program, const char *dir, int out, pid_t parent)
{
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 &&
	    getppid() == parent && setsid() >= 0 && chdir(dir) == 0 && null_streams() == 0 &&
	    dup2(out, STDOUT_FILENO) >= 0 && dup2(out, STDERR_FILENO) >= 0 && close_all_except(NULL, 0) == 0)
		execv(program, (char *const *)ARGV(program, "-D", "-s", "-a", SOCKET_NAME));
	_exit(1);
}

/* It prints its first line once it listens, or else to say why not. */
static int start_in(struct key_agent *key_agent, const char *program, const char *dir, struct error *err)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot start ssh-agent");
	AUTO_FD int output = ends[0];
	pid_t self = getpid();
	key_agent->pid = fork();
	if (key_agent->pid == 0)
		exec_agent(program, dir, ends[1], self);
	close_fd(&ends[1]);
	if (key_agent->pid < 0)
		return fail_errno(err, "cannot start ssh-agent");

	AUTO(capture) capture = { 0 };
	for (char byte; TEMP_FAILURE_RETRY(read(output, &byte, 1)) == 1 && byte != '\n';)
		buf_add(&capture.errors, &byte, 1);
	AUTO_FREE char *path = path_join(dir, SOCKET_NAME);
	key_agent->socket = open(path, O_PATH | O_CLOEXEC);
	if (key_agent->socket < 0)
		return fail(err, "ssh-agent did not start: %s; check that TMPDIR can hold a socket",
			    capture_complaint(&capture));
	return 0;
}

int key_agent_start(struct key_agent *key_agent, const char *program, struct error *err)
{
	const char *temporary = getenv("TMPDIR");
	AUTO_FREE char *dir = path_join(temporary && *temporary == '/' ? temporary : "/tmp", "agentwrap-XXXXXX");
	if (!mkdtemp(dir)) {
		error_set_errno(err, "cannot make %s", dir);
		return fail_advice(err, "point TMPDIR at a directory that you can write");
	}
	int result = start_in(key_agent, program, dir, err);
	if (tree_remove(AT_FDCWD, dir) < 0 && result == 0)
		return fail_errno(err, "cannot remove %s", dir);
	return result;
}

/* ssh-add asks for the passphrase itself. */
static int key_agent_add(const struct key_agent *key_agent, const char *program, const char *file,
			 struct error *err)
{
	AUTO(strv) env = { 0 };
	strv_take(&env, xasprintf("SSH_AUTH_SOCK=/proc/%d/fd/%d", getpid(), key_agent->socket));
	for (char **variable = environ; *variable; variable++)
		if (!text_after(*variable, "SSH_AUTH_SOCK="))
			strv_add(&env, *variable);

	/* The standard input is the command's. */
	AUTO_FD int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	AUTO(capture) capture = { 0 };
	int code = process_capture(ARGV(program, "--", file), env.items, terminal, &capture, err);
	if (code <= 0)
		return code;
	const char *why = capture_complaint(&capture);
	if (!capture.errors.len || text_after(why, "Enter passphrase"))
		why = "it needs a passphrase";
	return fail(err, "cannot load the key %s: %s; add it to your ssh-agent with ssh-add", file, why);
}

/* Whether the plain key in blob has this SHA-256. */
static bool key_has_digest(struct wire blob, const struct buf *digest)
{
	AUTO(key) key = { 0 };
	if (!key_parse(&key, blob))
		return false;
	SHA2_CTX context;
	unsigned char sum[SHA256_DIGEST_LENGTH];
	SHA256Init(&context);
	SHA256Update(&context, (const uint8_t *)key.plain.data, key.plain.len);
	SHA256Final(sum, &context);
	return wire_equal(wire_of(digest), (struct wire){ sum, sizeof(sum), false });
}

static void add_identity(struct ssh_host *host, struct wire blob, bool in_key_agent)
{
	if (identities_find(host, blob))
		return;
	struct identity identity = { .in_key_agent = in_key_agent };
	buf_add(&identity.blob, blob.data, blob.len);
	vec_push(&host->identities, identity);
}

/*
 * Adds the key with this digest and its certificates, or all keys if digest is NULL. Asks the key agent, or the
 * user's agent if key_agent is NULL. Returns whether it found one.
 */
static bool add_from_agent(struct ssh_host *host, const struct key_agent *key_agent, const struct buf *digest)
{
	AUTO_FD int agent = key_agent ? agent_connect_fd(key_agent->socket) : agent_connect(host->user_agent);
	AUTO(buf) message = { 0 };
	wire_put_number(&message, AGENT_LIST, 1);
	if (agent < 0 || wire_send(agent, &message) < 0 || wire_receive(agent, &message) < 0)
		return false;
	struct wire answer = wire_of(&message);
	if (wire_number(&answer, 1) != AGENT_IDENTITIES)
		return false;

	bool found = false;
	for (uint64_t left = wire_number(&answer, 4); left && !answer.broken; left--) {
		struct wire blob = wire_string(&answer);
		wire_string(&answer); /* the comment */
		if (answer.broken || (digest && !key_has_digest(blob, digest)))
			continue;
		add_identity(host, blob, key_agent != NULL);
		found = true;
	}
	return found;
}

/* This needs no passphrase, except for a key in the old PEM format whose public half is lost. */
static int read_digest(const char *keygen, const char *file, struct buf *digest, struct error *err)
{
	static const char label[] = " SHA256:";
	AUTO(capture) capture = { 0 };
	if (process_capture(ARGV(keygen, "-l", "-E", "sha256", "-f", file), NULL, -1, &capture, err) < 0)
		return -1;
	const char *found = strstr(buf_text(&capture.out), label);
	const char *start = found ? found + strlen(label) : "";
	AUTO_FREE char *encoded = xstrndup(start, strcspn(start, " \n"));
	if (!found || !base64_decode(encoded, digest))
		return fail(err, "cannot tell which key %s holds: %s; write its .pub file with ssh-keygen -y", file,
			    capture_complaint(&capture));
	return 0;
}

/* The user's agent comes first: there the key needs no passphrase, and keeps the limits that the user gave it. */
static int add_key_file(struct ssh_host *host, const struct ssh_programs *programs,
			const struct key_agent *key_agent, const char *file, struct error *err)
{
	AUTO(buf) digest = { 0 };
	if (read_digest(programs->keygen, file, &digest, err) < 0)
		return -1;
	if (add_from_agent(host, NULL, &digest) || add_from_agent(host, key_agent, &digest))
		return 0;
	if (text_ends_with(file, ".pub"))
		return fail(err, "your ssh-agent does not hold the key of %s; add it with ssh-add", file);
	if (key_agent_add(key_agent, programs->add, file, err) < 0)
		return -1;
	if (!add_from_agent(host, key_agent, &digest))
		return fail(err, "%s.pub belongs to another key; write it anew with ssh-keygen -y", file);
	return 0;
}

int identities_load(struct ssh_host *host, const struct ssh_programs *programs, const struct key_agent *key_agent,
		    struct report *report, struct error *err)
{
	if (host->takes_any_key)
		add_from_agent(host, NULL, NULL);
	vec_each(file, &host->key_files) {
		if (add_key_file(host, programs, key_agent, *file, err) == 0)
			continue;
		if (file == vec_last(&host->key_files) && !host->identities.len)
			return -1;
		report_error(report, err);
		error_free(err);
	}
	if (!host->identities.len)
		report_note(report,
			    "ssh has no key for %s, so only a password will do; set IdentityFile, or use ssh-add",
			    host->name);
	return 0;
}

void key_agent_free(struct key_agent *key_agent)
{
	process_end(&key_agent->pid);
	close_fd(&key_agent->socket);
}
