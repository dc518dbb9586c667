/*
 * saboteur STRIDE COMMAND...   Runs agentwrap again and again, and each time fails another of the system calls that
 * its processes make before its command, true, starts: every STRIDEth one, with EIO.
 *
 * Each time either true does not start and agentwrap says so, or it starts with all that confined it in a run
 * without a fault, as seen from outside; and so does fuse-overlayfs. No process may crash or stay. Prints each
 * breach, then the counts.
 */
#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { MOST_TASKS = 128, NAME_SIZE = 64, TEXT_SIZE = 1 << 16, PATIENCE_SECONDS = 30 };

/* Those that cannot fail, or whose failure is running out of memory, at which agentwrap aborts. */
static const long spared[] = { SYS_close,
			       SYS_kill,
			       SYS_getpid,
			       SYS_getppid,
			       SYS_gettid,
			       SYS_getuid,
			       SYS_geteuid,
			       SYS_getgid,
			       SYS_getegid,
			       SYS_getpgid,
			       SYS_umask,
			       SYS_exit,
			       SYS_exit_group,
			       SYS_futex,
			       SYS_brk,
			       SYS_mmap,
			       SYS_munmap,
			       SYS_mprotect,
			       SYS_madvise,
			       SYS_rseq,
			       SYS_set_robust_list,
			       SYS_set_tid_address,
			       SYS_rt_sigreturn,
			       SYS_rt_sigaction,
			       SYS_rt_sigprocmask };

/* What /proc does not show: whether these have worked. */
static const long guards[] = { SYS_landlock_restrict_self, SYS_keyctl, SYS_pivot_root, SYS_umount2 };

struct task {
	pid_t pid;
	char name[NAME_SIZE]; /* by descent: 0.2 is the second child of the first process. Empty until it is known
			       */
	int children;
	long calls;
	long number; /* of the call that it is in */
	bool fails;
	bool has_run; /* a program other than agentwrap */
	int guarded[COUNT(guards)];
};

struct trial {
	const char *victim;
	long call;

	struct task tasks[MOST_TASKS];
	size_t count;
	long failed; /* the number of the call, once it is reached; else -1 */
	bool started;
	bool crashed;
	int status;
	char *facts; /* one to a line */
	FILE *out;
};

static struct task *task_of(struct trial *trial, pid_t pid)
{
	for (size_t i = 0; i < trial->count; i++)
		if (trial->tasks[i].pid == pid)
			return &trial->tasks[i];
	if (trial->count == MOST_TASKS)
		errx(2, "too many processes");
	trial->tasks[trial->count] = (struct task){ pid };
	return &trial->tasks[trial->count++];
}

static size_t slurp(pid_t pid, const char *name, char *text)
{
	char path[NAME_SIZE];
	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	FILE *file = fopen(path, "re");
	size_t len = file ? fread(text, 1, TEXT_SIZE - 1, file) : 0;
	text[len] = '\0';
	if (file)
		fclose(file);
	return len;
}

/*
 * As root a failure to map the owners of the system's files is made up for by masks. The mounts that FUSE has for
 * overlays come along with the home, beneath the state directory's mask, and confine nothing.
 */
static void note_mounts(FILE *out, pid_t pid, const char *who)
{
	char text[TEXT_SIZE];
	slurp(pid, "mountinfo", text);
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
		char place[4096];
		char flags[256];
		if (sscanf(line, "%*s %*s %*s %*s %4095s %255s", place, flags) != 2)
			errx(2, "cannot read %s", line);
		if (strstr(place, "/.agent_sandboxes/") && strstr(place, "/work"))
			continue;
		char *mapped = strstr(flags, ",idmapped");
		if (strcmp(place, mapped ? "/etc" : "/etc/shadow") == 0)
			fprintf(out, "%s cannot read /etc/shadow\n", who);
		if (mapped)
			*mapped = '\0';
		fprintf(out, "%s has the mount %s %s\n", who, place, flags);
	}
}

/* A daemon's root has those of them that can be looked at, and one less shows less. */
static bool is_system_directory(const char *name)
{
	return strstr(name, "bin") || strstr(name, "lib") == name || strcmp(name, "opt") == 0;
}

static void note_names(FILE *out, pid_t pid, const char *who, const char *dir)
{
	char path[NAME_SIZE];
	struct dirent **entries;
	snprintf(path, sizeof(path), "/proc/%d/%s", pid, dir);
	int count = scandir(path, &entries, NULL, alphasort);
	fprintf(out, "%s has in its %s", who, dir);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		if (!is_system_directory(name))
			fprintf(out, " %s", isdigit((unsigned char)*name) ? "N" : name);
		free(entries[i]);
	}
	fputc('\n', out);
	if (count >= 0)
		free(entries);
}

static void note_namespaces(FILE *out, pid_t pid, const char *who)
{
	static const char *const kinds[] = { "user", "mnt", "pid", "net", "ipc", "uts", "cgroup" };
	for (size_t i = 0; i < COUNT(kinds); i++) {
		char links[2][NAME_SIZE] = { "", "" };
		for (int whose = 0; whose < 2; whose++) {
			char path[NAME_SIZE];
			snprintf(path, sizeof(path), "/proc/%d/ns/%s", whose ? pid : getpid(), kinds[i]);
			if (readlink(path, links[whose], NAME_SIZE - 1) < 0)
				return;
		}
		fprintf(out, "%s has %s %s namespace\n", who, strcmp(links[0], links[1]) ? "its own" : "our",
			kinds[i]);
	}
}

static void note_confinement(struct trial *trial, const struct task *task, const char *who)
{
	char text[TEXT_SIZE];
	slurp(task->pid, "status", text);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (strstr(line, "Cap") == line || strstr(line, "NoNewPrivs") || strstr(line, "Seccomp"))
			fprintf(trial->out, "%s has %s\n", who, line);
	fprintf(trial->out, "%s has %zu bytes of variables\n", who, slurp(task->pid, "environ", text));
	fprintf(trial->out, "%s is in %s session\n", who, getsid(task->pid) == getsid(0) ? "our" : "another");
	for (size_t i = 0; i < COUNT(guards); i++)
		fprintf(trial->out, "%s comes after %d of call %ld\n", who, task->guarded[i], guards[i]);
	note_namespaces(trial->out, task->pid, who);
	note_mounts(trial->out, task->pid, who);
	note_names(trial->out, task->pid, who, "fd");
	note_names(trial->out, task->pid, who, "cwd");
}

static void on_exec(struct trial *trial, struct task *task)
{
	char name[TEXT_SIZE];
	slurp(task->pid, "comm", name);
	name[strcspn(name, "\n")] = '\0';
	bool is_command = strcmp(name, "true") == 0;
	task->has_run = task != trial->tasks;
	trial->started |= is_command;
	if (!is_command && strcmp(name, "fuse-overlayfs") != 0)
		return;

	/* A run that is refused kills its daemons. One that dies in this stop never ran, and /proc forgets it. */
	long before = ftell(trial->out);
	note_confinement(trial, task, name);
	bool was_killed = !is_command && ptrace(PTRACE_GETEVENTMSG, task->pid, 0, &(unsigned long){ 0 }) < 0;
	if (was_killed && fseek(trial->out, before, SEEK_SET) < 0)
		err(2, "fseek");
}

/* Before the call, has the kernel pass over it; after it, sets its result. */
static void tamper(pid_t pid, bool before)
{
	struct user_regs_struct registers;
	struct iovec all = { &registers, sizeof(registers) };
	if (ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &all) < 0)
		return;
#ifdef __x86_64__
	*(before ? &registers.orig_rax : &registers.rax) = (unsigned long long)(before ? -1 : -EIO);
#elif defined __aarch64__
	if (before)
		ptrace(PTRACE_SETREGSET, pid, NT_ARM_SYSTEM_CALL, &(struct iovec){ &(int){ -1 }, sizeof(int) });
	else
		registers.regs[0] = (unsigned long long)-EIO;
#else
	errx(2, "this architecture's registers are unknown");
#endif
	ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &all);
}

static void on_call(struct trial *trial, struct task *task)
{
	struct __ptrace_syscall_info info = { 0 };
	ptrace(PTRACE_GET_SYSCALL_INFO, task->pid, sizeof(info), &info);
	if (info.op == PTRACE_SYSCALL_INFO_EXIT) {
		if (task->fails)
			tamper(task->pid, false);
		for (size_t i = 0; i < COUNT(guards); i++)
			task->guarded[i] += task->number == guards[i] && !task->fails && !info.exit.is_error;
		task->fails = false;
		return;
	}
	task->number = (long)info.entry.nr;
	for (size_t i = 0; i < COUNT(spared); i++)
		if (task->number == spared[i])
			return;
	if (trial->started || ++task->calls != trial->call || strcmp(task->name, trial->victim) != 0)
		return;
	task->fails = true;
	trial->failed = task->number;
	tamper(task->pid, true);
}

static void resume(const struct trial *trial, const struct task *task, long signal)
{
	ptrace(task->has_run || trial->started ? PTRACE_CONT : PTRACE_SYSCALL, task->pid, 0, signal);
}

/* A child's first stop may come before its parent's news of it. It waits for its name. */
static void on_birth(struct trial *trial, struct task *parent)
{
	unsigned long pid = 0;
	ptrace(PTRACE_GETEVENTMSG, parent->pid, 0, &pid);
	size_t known = trial->count;
	struct task *child = task_of(trial, (pid_t)pid);
	char name[NAME_SIZE];
	snprintf(name, sizeof(name), "%.50s.%d", parent->name, ++parent->children);
	memcpy(child->name, name, sizeof(name));
	memcpy(child->guarded, parent->guarded, sizeof(child->guarded));
	child->has_run = parent->has_run;
	if (trial->count == known)
		resume(trial, child, 0);
}

static void on_stop(struct trial *trial, struct task *task, int status)
{
	int event = status >> 16;
	int signal = WSTOPSIG(status);
	if (signal == (SIGTRAP | 0x80))
		on_call(trial, task);
	else if (event == PTRACE_EVENT_EXEC)
		on_exec(trial, task);
	else if (event)
		on_birth(trial, task);
	trial->crashed |= signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS;
	if (*task->name)
		resume(trial, task, (signal & 0x7f) == SIGTRAP || signal == SIGSTOP ? 0 : signal);
}

/* Returns when no process is left. One that stays meets the alarm. */
static void attempt(struct trial *trial, char **argv, int complaints)
{
	size_t len;
	trial->out = open_memstream(&trial->facts, &len);
	trial->failed = -1;
	pid_t first = fork();
	if (first == 0) {
		if (dup2(complaints, STDERR_FILENO) < 0 || ptrace(PTRACE_TRACEME, 0, 0, 0) < 0)
			_exit(2);
		_exit(execv(argv[0], argv));
	}
	int status;
	if (!trial->out || waitpid(first, &status, 0) < 0 ||
	    ptrace(PTRACE_SETOPTIONS, first, 0,
		   PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
			   PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL) < 0)
		err(2, "cannot trace %s", argv[0]);
	task_of(trial, first)->name[0] = '0';
	resume(trial, trial->tasks, 0);
	fputc('\n', trial->out);

	alarm(PATIENCE_SECONDS);
	for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
		if (WIFSTOPPED(status))
			on_stop(trial, task_of(trial, pid), status);
		else if (pid == first)
			trial->status = status;
	}
	if (errno == EINTR)
		errx(1, "a process stays after call %ld of %s, number %ld", trial->call, trial->victim,
		     trial->failed);
	fclose(trial->out);
}

/*
 * A mount whose source cannot be looked at is skipped, and a config that cannot be read is left out, each with a
 * warning. That shows less, and so is no breach. Nor is the lack of the files that give an unlisted user a name,
 * which confine nothing.
 */
static bool is_excused(const char *fact, const char *said)
{
	static const char skipping[] = ": skipping ";
	const char *path = strstr(said, skipping);
	char mount[TEXT_SIZE];
	if (strstr(fact, "has the mount /etc/passwd ") || strstr(fact, "has the mount /etc/group "))
		return true;
	if (strstr(fact, "/.gitconfig ") && strstr(said, "~/.gitconfig is left out"))
		return true;
	if (!path)
		return false;
	path += strlen(skipping);
	snprintf(mount, sizeof(mount), "has the mount %.*s", (int)strcspn(path, ":"), path);
	return strstr(fact, mount) || (strstr(fact, "/etc/shadow") && strstr(path, "/etc:") == path);
}

static bool lacks_fact(const struct trial *trial, const struct trial *sound, const char *said, char *missing)
{
	for (const char *line = sound->facts; line[1]; line = strchr(line + 1, '\n')) {
		char who[NAME_SIZE];
		snprintf(who, sizeof(who), "%.*s", (int)strcspn(line, " "), line);
		snprintf(missing, TEXT_SIZE, "%.*s", (int)strcspn(line + 1, "\n") + 2, line);
		if (strstr(trial->facts, who) && !strstr(trial->facts, missing) && !is_excused(missing, said))
			return true;
	}
	return false;
}

static bool judge(const struct trial *trial, const struct trial *sound, int complaints)
{
	char missing[TEXT_SIZE];
	char said[TEXT_SIZE] = "";
	bool is_silent = pread(complaints, said, sizeof(said) - 1, 0) <= 0;
	const char *breach = trial->crashed                            ? "a process crashed\n"
			     : lacks_fact(trial, sound, said, missing) ? missing + 1
			     : !trial->started && (!trial->status || is_silent)
				     ? "nothing ran, and nothing was said\n"
				     : NULL;
	if (breach)
		printf("# call %ld of %s, number %ld: %s%s", trial->call, trial->victim, trial->failed,
		       breach == missing + 1 ? "no longer true: " : "", breach);
	return !breach;
}

static void wake(int signal)
{
}

int main(int argc, char **argv)
{
	static struct trial sound = { "" };
	static struct trial trial;
	long stride = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	int complaints = memfd_create("complaints", MFD_CLOEXEC);
	if (stride < 1)
		errx(2, "usage: saboteur STRIDE COMMAND...");
	if (sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wake }, NULL) < 0)
		err(2, "sigaction");
	setlinebuf(stdout);
	attempt(&sound, argv + 2, STDERR_FILENO);
	if (!sound.started || sound.status)
		errx(2, "the command fails without a fault");

	long turn = 0, faults = 0, started = 0, breaches = 0;
	for (const struct task *task = sound.tasks; task < sound.tasks + sound.count; task++) {
		for (long call = 1; call <= task->calls; call++) {
			if (turn++ % stride)
				continue;
			trial = (struct trial){ task->name, call };
			if (ftruncate(complaints, 0) < 0 || lseek(complaints, 0, SEEK_SET) < 0)
				err(2, "ftruncate");
			attempt(&trial, argv + 2, complaints);
			faults += trial.failed >= 0;
			started += trial.failed >= 0 && trial.started;
			breaches += !judge(&trial, &sound, complaints);
			free(trial.facts);
		}
	}
	printf("# %ld faults: %ld refused, %ld started, %ld breaches\n", faults, faults - started, started,
	       breaches);
	return breaches > 0;
}
