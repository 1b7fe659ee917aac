/*
 * child.c
 *		Running a program, without a shell, and reading all that it writes.
 *
 * The wait can be interrupted, and the program is killed and reaped on every way out.
 */
#include "postgres.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/ipc.h"

#include "sync/schema/child.h"

#define READ_SIZE 65536

extern char **environ; /* NOLINT(readability-redundant-declaration): not every libc declares it */

typedef struct Child
{
	pid_t pid;
	struct pollfd pipes[2]; /* its output and its errors; fd is -1 once closed */
	int ends[2];			/* of those, that it writes to */
	WaitHook hook;
} Child;

static char **
to_vector(List *strings)
{
	char **vector = palloc0((list_length(strings) + 1) * sizeof(char *));

	for (int i = 0; i < list_length(strings); i++)
		vector[i] = list_nth(strings, i);
	return vector;
}

/* getenv() takes the first of two that have the same name. */
static char **
environment_with(const char *variable)
{
	List *variables = variable ? list_make1(pstrdup(variable)) : NIL;

	for (char **inherited = environ; *inherited; inherited++)
		variables = lappend(variables, *inherited);
	return to_vector(variables);
}

static void
close_once(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void
open_pipes(Child *child)
{
	for (int i = 0; i < 2; i++)
	{
		int fds[2];

		if (pipe(fds) != 0)
			ereport(ERROR, errcode_for_file_access(), errmsg("could not create a pipe: %m"));
		child->pipes[i] = (struct pollfd){.fd = fds[0], .events = POLLIN};
		child->ends[i] = fds[1];
		fcntl(fds[0], F_SETFD, FD_CLOEXEC);
		fcntl(fds[1], F_SETFD, FD_CLOEXEC);
	}
}

/* Returns an errno.  The server ignores SIGPIPE, which must end the program if the server dies. */
static int
spawn(Child *child, char **arguments, char **environment)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int failure;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, child->ends[0], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, child->ends[1], STDERR_FILENO);
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	failure = posix_spawnp(&child->pid, arguments[0], &files, &attributes, arguments, environment);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	close_once(&child->ends[0]);
	close_once(&child->ends[1]);
	if (failure)
		child->pid = 0;
	return failure;
}

static void
read_ready(struct pollfd *from, StringInfo into)
{
	ssize_t count;

	if (from->fd < 0 || from->revents == 0)
		return;
	enlargeStringInfo(into, READ_SIZE);
	count = read(from->fd, into->data + into->len, READ_SIZE);
	if (count > 0)
		into->len += (int) count;
	else if (count == 0)
		close_once(&from->fd);
	else if (errno != EINTR)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not read from a program: %m"));
	into->data[into->len] = '\0';
}

static int
reap(Child *child)
{
	int status = -1;

	while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	child->pid = 0;
	return status;
}

static void
collect(Child *child, ChildResult *result)
{
	int status;

	while (child->pipes[0].fd >= 0 || child->pipes[1].fd >= 0)
	{
		CHECK_FOR_INTERRUPTS();
		if (child->hook.call)
			child->hook.call(child->hook.argument);
		if (poll(child->pipes, lengthof(child->pipes), WAIT_HOOK_MS) <= 0)
			continue;
		read_ready(&child->pipes[0], &result->output);
		read_ready(&child->pipes[1], &result->errors);
	}
	status = reap(child);
	result->succeeded = status == 0;
	if (!result->succeeded)
		appendStringInfoString(&result->errors, wait_result_to_str(status));
}

static void
clean_up(int code, Datum argument)
{
	Child *child = (Child *) DatumGetPointer(argument);

	for (int i = 0; i < 2; i++)
	{
		close_once(&child->pipes[i].fd);
		close_once(&child->ends[i]);
	}
	if (child->pid > 0)
	{
		kill(child->pid, SIGKILL);
		reap(child);
	}
}

static void
run(Child *child, List *arguments, const char *variable, ChildResult *result)
{
	int failure;

	open_pipes(child);
	failure = spawn(child, to_vector(arguments), environment_with(variable));
	if (failure)
		appendStringInfoString(&result->errors, strerror(failure));
	else
		collect(child, result);
}

ChildResult
child_run(List *arguments, const char *variable, WaitHook hook)
{
	Child *child = palloc(sizeof(Child));
	ChildResult result = {0};

	*child = (Child){.pipes = {{.fd = -1}, {.fd = -1}}, .ends = {-1, -1}, .hook = hook};
	initStringInfo(&result.output);
	initStringInfo(&result.errors);
	PG_ENSURE_ERROR_CLEANUP(clean_up, PointerGetDatum(child));
	run(child, arguments, variable, &result);
	PG_END_ENSURE_ERROR_CLEANUP(clean_up, PointerGetDatum(child));
	clean_up(0, PointerGetDatum(child));
	return result;
}
