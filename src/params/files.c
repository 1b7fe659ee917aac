/*
 * files.c
 *		Reading the files that parameters name.
 *
 * They are read with the server's rights, so only from under one directory, wherever links lead.
 */
#include "postgres.h"

#include <limits.h>
#include <sys/stat.h>

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "storage/fd.h"
#include "utils/guc.h"

#include "params/files.h"
#include "params/params.h"

static char *directory;

void
params_files_init(void)
{
	DefineCustomStringVariable("ddlgate.parameter_directory",
							   "Directory of the files that OBEY and INCLUDE may read.",
							   "A relative path starts at the data directory.", &directory, "",
							   PGC_SIGHUP, GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
}

/* A name that leads outside gets one answer, whether or not anything is there. */
static const char *
find_file(const char *name, char found[PATH_MAX])
{
	char root[PATH_MAX];
	char *path;
	struct stat status;

	if (directory == NULL || *directory == '\0')
		return "ddlgate.parameter_directory is not set";
	if (realpath(directory, root) == NULL)
		return psprintf("ddlgate.parameter_directory cannot be opened: %m");
	path = is_absolute_path(name) ? pstrdup(name) : psprintf("%s/%s", root, name);
	if (realpath(path, found) == NULL || !path_is_prefix_of_path(root, found))
		return "there is no such file under ddlgate.parameter_directory";
	if (stat(found, &status) != 0 || !S_ISREG(status.st_mode))
		return "it is not a regular file";
	return status.st_size > PARAMS_MAX_BYTES ? "it is longer than 4 MB" : NULL;
}

char *
params_read_file(const char *name, const char **problem)
{
	char path[PATH_MAX];
	StringInfo text = makeStringInfo();
	char block[BLCKSZ];
	size_t length;
	FILE *file;

	if ((*problem = find_file(name, path)) != NULL)
		return NULL;
	if ((file = AllocateFile(path, PG_BINARY_R)) == NULL)
	{
		*problem = psprintf("%m");
		return NULL;
	}
	while ((length = fread(block, 1, sizeof(block), file)) > 0)
		appendBinaryStringInfo(text, block, (int) length);
	*problem = ferror(file)											   ? psprintf("%m")
			   : pg_verify_mbstr(PG_UTF8, text->data, text->len, true) ? NULL
																	   : "it is not text in UTF-8";
	FreeFile(file);
	return *problem ? NULL : pg_any_to_server(text->data, text->len, PG_UTF8);
}
