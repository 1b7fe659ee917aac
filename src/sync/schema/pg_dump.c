/*
 * pg_dump.c
 *		Finding pg_dump, and running it against the source.
 *
 * It must be as new as both servers.  Any user of the machine can read a command line, so the
 * password goes in the environment.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "remote/hosts.h"
#include "sync/schema/child.h"
#include "sync/schema/pg_dump.h"
#include "util/value_text.h"

#define MAJOR(version) ((version) / 10000)

static char *configured_path;

void
pg_dump_init(void)
{
	DefineCustomStringVariable("ddlgate.pg_dump", "The pg_dump that an initial load runs.",
							   "If empty, it is looked for beside the server.", &configured_path,
							   "", PGC_SIGHUP, GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
}

/* 0 if it does not run. */
static int
major_version_of(const char *program)
{
	ChildResult result = child_run(list_make2(pstrdup(program), "--version"), NULL, (WaitHook){0});
	const char *label = strstr(result.output.data, "(PostgreSQL) ");

	return result.succeeded && label ? (int) strtol(strchr(label, ' '), NULL, 10) : 0;
}

static List *
candidates(int major)
{
	char *beside_server = pstrdup(my_exec_path);

	if (configured_path && configured_path[0])
		return list_make1(pstrdup(configured_path));
	get_parent_directory(beside_server);
	return list_make4(psprintf("%s/pg_dump", beside_server),
					  psprintf("/usr/lib/postgresql/%d/bin/pg_dump", major),
					  psprintf("/usr/pgsql-%d/bin/pg_dump", major), "pg_dump");
}

/* NULL if there is none: then *problem says why. */
static const char *
find(int server_version, char **problem)
{
	int needed = Max(MAJOR(server_version), MAJOR(PG_VERSION_NUM));
	List *programs = candidates(needed);
	int first;

	foreach_ptr (char, program, programs)
		if (major_version_of(program) >= needed)
			return program;
	first = major_version_of(linitial(programs));
	*problem = psprintf("\"%s\" %s. Install the client programs of PostgreSQL %d or later on this "
						"machine, and set ddlgate.pg_dump to the path of their pg_dump.",
						(char *) linitial(programs),
						first ? psprintf("is of version %d, which is too old", first)
							  : "is missing or does not run",
						needed);
	return NULL;
}

char *
pg_dump_problem(int server_version)
{
	char *problem = NULL;

	find(server_version, &problem);
	return problem;
}

const char *
pg_dump_require(int server_version)
{
	char *problem = NULL;
	const char *program = find(server_version, &problem);

	if (program == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("no pg_dump of version %d or later was found to load definitions with",
					   Max(MAJOR(server_version), MAJOR(PG_VERSION_NUM))),
				errhint("%s", problem));
	return program;
}

static char *
dbname_argument(const Source *source, const char **password)
{
	PQconninfoOption *options = PQconninfoParse(source->conninfo, NULL);
	const char *settings = "";
	const char *secret = NULL;
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoString(&out, "--dbname=connect_timeout=60 keepalives_idle=60");
	for (const PQconninfoOption *option = options; option && option->keyword; option++)
	{
		if (option->val == NULL)
			continue;
		if (strcmp(option->keyword, "password") == 0)
			*password = psprintf("PGPASSWORD=%s", option->val);
		else if (strcmp(option->keyword, "options") == 0)
			settings = pstrdup(option->val);
		else if (option->dispchar[0] == '*')
			secret = pstrdup(option->keyword);
		else
			conninfo_append(&out, option->keyword, option->val);
	}
	PQconninfoFree(options);
	if (secret)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("connection option \"%s\" cannot be kept off pg_dump's command line", secret),
			errhint("Put it in a connection service file, and name the service in conninfo."));
	conninfo_append(&out, "dbname", source->database);
	conninfo_append(&out, "replication", "false");
	conninfo_append(&out, "application_name", watch_label(source->replicat));
	foreach_ptr (Setting, setting, value_text_settings())
		settings = psprintf("%s -c %s=%s", settings, setting->name, setting->value);
	conninfo_append(&out, "options", settings);
	return out.data;
}

Dump
pg_dump_run(const Source *source, const char *snapshot, List *options, Watch *watch)
{
	const char *password = NULL;
	List *arguments = list_make4(
		pstrdup(pg_dump_require(source->server_version)), dbname_argument(source, &password),
		psprintf("--snapshot=%s", snapshot), psprintf("--encoding=%s", GetDatabaseEncodingName()));
	ChildResult result;

	arguments =
		list_concat(arguments, list_make5("--no-password", "--schema-only", "--no-blobs",
										  "--no-subscriptions", "--exclude-schema=ddlgate"));
	result = child_run(list_concat(arguments, options), password, watch_hook(watch));
	if (!result.succeeded)
	{
		result.errors.data[pg_encoding_verifymbstr(GetDatabaseEncoding(), result.errors.data,
												   result.errors.len)] = '\0';
		return (Dump){.error = result.errors.data};
	}
	pg_verifymbstr(result.output.data, result.output.len, false);
	return (Dump){.script = result.output.data};
}
