/*
 * key_file.c
 *		Files that hold keys.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/fd.h"

#include "crypto/key_file.h"

#define LARGEST_FILE (1024L * 1024L)

static const char *
failure(const char *verb, const char *path)
{
	return psprintf("could not %s key file \"%s\": %m", verb, path);
}

static const char *
read_checked(int file, const char *path, bool group_may_read, StringInfo contents)
{
	struct stat status;
	mode_t forbidden = S_IRWXG | S_IRWXO;

	if (fstat(file, &status) != 0)
		return failure("stat", path);
	if (!S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE)
		return psprintf("key file \"%s\" is not a regular file of at most 1 MB", path);
	if (status.st_uid != geteuid() && status.st_uid != 0)
		return psprintf("key file \"%s\" must be owned by the server's user or by root", path);
	if (group_may_read || status.st_uid == 0)
		forbidden &= ~S_IRGRP;
	if (status.st_mode & forbidden)
		return psprintf("key file \"%s\" has group or world access: its permissions must be 0600",
						path);

	enlargeStringInfo(contents, (int) status.st_size);
	errno = EIO;
	if (read(file, contents->data, status.st_size) != status.st_size)
		return failure("read", path);
	contents->len = (int) status.st_size;
	contents->data[contents->len] = '\0';
	return NULL;
}

const char *
key_file_read(const char *path, bool group_may_read, StringInfo contents)
{
	/* Opening a pipe by mistake must not hang. */
	int file = BasicOpenFile(path, O_RDONLY | O_NONBLOCK);
	const char *problem;

	initStringInfo(contents);
	if (file < 0)
		return failure("open", path);
	problem = read_checked(file, path, group_may_read, contents);
	close(file);
	return problem;
}

const char *
key_file_write(const char *path, const char *contents)
{
	const char *draft = psprintf("%s.tmp", path);
	ssize_t length = (ssize_t) strlen(contents);
	const char *problem = NULL;
	int file;

	/* One left by a crash could have other permissions. */
	unlink(draft);
	file = BasicOpenFilePerm(draft, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
	if (file < 0)
		return failure("create", path);
	errno = ENOSPC;
	if (write(file, contents, length) != length)
		problem = failure("write", path);
	close(file);
	if (problem == NULL && durable_rename(draft, path, LOG) != 0)
		problem = failure("save", path);
	return problem;
}
