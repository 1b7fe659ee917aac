/*
 * slots.c
 *		Replicats' slots, as their source sees them.
 *
 * A slot that a user has named is listed in ddlgate.slot_claim.  Any other's name says which
 * extract it reads.  It is ddlgate_<extract>_<replicat>_LLDDDRRRRRRRR.  In hex, L is the length of
 * the extract's name, which may itself have underscores, and R is random.  D is the end of the
 * source database's OID, for the physical slot that keeps a replicat's place until its initial
 * load begins.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "replication/slot.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "shmem/shared.h"
#include "store/catalog.h"
#include "store/slots.h"
#include "util/text.h"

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

bool
slot_is_named(const char *slot)
{
	const char *suffix;

	if (strncmp(slot, SLOT_PREFIX, strlen(SLOT_PREFIX)) != 0)
		return true;
	suffix = strrchr(slot, '_') + 1;
	return strlen(suffix) != SUFFIX_DIGITS || strspn(suffix, "0123456789abcdef") != SUFFIX_DIGITS;
}

void
slot_name_check(const char *slot)
{
	size_t length = strlen(slot);

	if (length == 0 || length >= NAMEDATALEN ||
		strspn(slot, "abcdefghijklmnopqrstuvwxyz0123456789_") != length)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid slot_name \"%s\"", slot),
			errhint("Use 1 to %d lower-case letters, digits and underscores.", NAMEDATALEN - 1));
	if (!slot_is_named(slot))
		ereport(ERROR, errcode(ERRCODE_RESERVED_NAME),
				errmsg("slot_name \"%s\" has the form of the names that ddlgate chooses", slot),
				errhint("Choose one that does not begin with \"" SLOT_PREFIX "\"."));
}

/* For a name that slot_name_make has made. */
static char *
extract_in_name(const char *slot, Oid slot_database)
{
	const char *names = slot + strlen(SLOT_PREFIX);
	const char *suffix = strrchr(slot, '_') + 1;
	size_t length;

	if (OidIsValid(slot_database)
			? slot_database != MyDatabaseId
			: hex_value(suffix + LENGTH_DIGITS, DATABASE_DIGITS) != (MyDatabaseId & DATABASE_MASK))
		return NULL;

	length = hex_value(suffix, LENGTH_DIGITS);
	return length < (size_t) (suffix - names) && names[length] == '_' ? pnstrdup(names, length)
																	  : NULL;
}

char *
slot_extract(const char *slot, Oid slot_database)
{
	if (!slot_is_named(slot))
		return extract_in_name(slot, slot_database);
	if (slot_database != MyDatabaseId || !catalog_is_current())
		return NULL;
	return single_value(catalog_query(
		"SELECT extract_name FROM ddlgate.slot_claim WHERE slot_name = $1", 1, &slot));
}

/* With extract NULL the claims may be gone, so a named slot is known by its plugin. */
static bool
reads(const ReplicationSlotPersistentData *slot, const char *extract)
{
	const char *read;

	if (slot_is_named(NameStr(slot->name)))
		return extract == NULL && slot->database == MyDatabaseId &&
			   slot->persistency == RS_PERSISTENT && strcmp(NameStr(slot->plugin), "ddlgate") == 0;
	read = extract_in_name(NameStr(slot->name), slot->database);
	return read != NULL && (extract == NULL || strcmp(read, extract) == 0);
}

List *
slots_reading(const char *extract)
{
	List *names = NIL;
	List *claims = NIL;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
	{
		const ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

		if (slot->in_use && reads(&slot->data, extract))
			names = lappend(names, pstrdup(NameStr(slot->data.name)));
	}
	LWLockRelease(ReplicationSlotControlLock);

	if (extract != NULL && catalog_is_current())
		claims = catalog_query("SELECT slot_name FROM ddlgate.slot_claim WHERE extract_name = $1",
							   1, &extract);
	foreach_ptr (const QueryRow, claim, claims)
		names = lappend(names, column_text(claim, "slot_name"));
	return names;
}

char *
slot_removal_query(const char *slot)
{
	if (slot_is_named(slot))
		return psprintf("SELECT ddlgate.release_slot('%s'); SELECT pg_drop_replication_slot('%s')",
						slot, slot);
	return psprintf("SELECT pg_drop_replication_slot('%s')", slot);
}

void
slot_warn_left(const char *slot, const char *source)
{
	ereport(WARNING, errmsg("replication slot \"%s\" is left on the source", slot),
			errdetail("The source is \"%s\".  The slot keeps its WAL from being removed.", source),
			errhint("If no other database reads it, run %s there.", slot_removal_query(slot)));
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

	foreach_ptr (const char, name, slots)
	{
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

	if (allowed == NULL)
		return NULL;
	SplitGUCList(pstrdup(allowed), ',', &plugins);
	if (text_is_listed(plugins, "ddlgate"))
		return NULL;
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
