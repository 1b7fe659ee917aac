/*
 * slots.c
 *		Replicats' slots, as their source sees them.
 *
 * The source keeps no list of its readers: a slot's name says which extract it reads.  The name is
 * ddlgate_<extract>_<replicat>_LLDDDRRRRRRRR.  In hex, L is the length of the extract's name, which
 * may itself have underscores, and R is random.  D is the end of the source database's OID, for the
 * physical slot that keeps a replicat's place until its initial load begins.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "replication/slot.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "shmem/shared.h"
#include "store/slots.h"

#define SLOT_PREFIX "ddlgate_"
#define LENGTH_DIGITS 2
#define DATABASE_DIGITS 3
#define DATABASE_MASK 0xFFF
#define RANDOM_BYTES 4
#define SUFFIX_DIGITS (LENGTH_DIGITS + DATABASE_DIGITS + 2 * RANDOM_BYTES)

char *
slot_name_make(const char *extract, const char *replicat, Oid source_database)
{
	char random[2 * RANDOM_BYTES + 1];

	random_hex(random, RANDOM_BYTES);
	return psprintf(SLOT_PREFIX "%s_%s_%0*zx%0*x%s", extract, replicat, LENGTH_DIGITS,
					strlen(extract), DATABASE_DIGITS, source_database & DATABASE_MASK, random);
}

static size_t
hex_value(const char *digits, size_t count)
{
	return strtoul(pnstrdup(digits, count), NULL, 16);
}

char *
slot_extract(const char *slot, Oid slot_database)
{
	const char *names;
	const char *suffix;
	size_t length;

	if (strncmp(slot, SLOT_PREFIX, strlen(SLOT_PREFIX)) != 0)
		return NULL;
	names = slot + strlen(SLOT_PREFIX);
	suffix = strrchr(slot, '_') + 1;
	if (strlen(suffix) != SUFFIX_DIGITS || strspn(suffix, "0123456789abcdef") != SUFFIX_DIGITS)
		return NULL;

	if (OidIsValid(slot_database)
			? slot_database != MyDatabaseId
			: hex_value(suffix + LENGTH_DIGITS, DATABASE_DIGITS) != (MyDatabaseId & DATABASE_MASK))
		return NULL;

	length = hex_value(suffix, LENGTH_DIGITS);
	return length < (size_t) (suffix - names) && names[length] == '_' ? pnstrdup(names, length)
																	  : NULL;
}

List *
slots_reading(const char *extract)
{
	List *names = NIL;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
	{
		const ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];
		const char *name = NameStr(slot->data.name);
		const char *read = slot->in_use ? slot_extract(name, slot->data.database) : NULL;

		if (read != NULL && (extract == NULL || strcmp(read, extract) == 0))
			names = lappend(names, pstrdup(name));
	}
	LWLockRelease(ReplicationSlotControlLock);
	return names;
}

void
slot_warn_left(const char *slot, const char *source)
{
	ereport(WARNING, errmsg("replication slot \"%s\" is left on the source", slot),
			errdetail("The source is \"%s\".  The slot keeps its WAL from being removed.", source),
			errhint("If no other database reads it, run SELECT pg_drop_replication_slot('%s') "
					"there.",
					slot));
}

static void
end_reader(const char *name)
{
	ReplicationSlot *slot = SearchNamedReplicationSlot(name, true);
	pid_t reader = slot ? slot->active_pid : 0;

	if (reader != 0 && reader != MyProcPid)
		kill(reader, SIGTERM);
}

void
slots_abandon(void)
{
	List *slots = slots_reading(NULL);
	ListCell *cell;

	foreach (cell, slots)
	{
		const char *name = lfirst(cell);

		end_reader(name);
		ereport(WARNING, errmsg("replication slot \"%s\" is left without its extract", name),
				errhint("Call ddlgate.drop_replicat on its target, or run SELECT "
						"pg_drop_replication_slot('%s') here.",
						name));
	}
}

/* Older minor versions have no such setting, and allow every plugin. */
const char *
plugin_problem(void)
{
	const char *allowed = GetConfigOption(PLUGIN_SETTING, true, false);
	List *plugins = NIL;
	ListCell *cell;

	if (allowed == NULL)
		return NULL;
	SplitGUCList(pstrdup(allowed), ',', &plugins);
	foreach (cell, plugins)
	{
		if (strcmp(lfirst(cell), "ddlgate") == 0)
			return NULL;
	}
	return psprintf("Set " PLUGIN_SETTING " = '%s%sddlgate' in postgresql.conf and reload it.",
					allowed, plugins ? ", " : "");
}

void
plugin_require(void)
{
	const char *hint = plugin_problem();

	if (hint != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("ddlgate is not listed in " PLUGIN_SETTING), errhint("%s", hint));
}
