/*
 * process.c
 *		Extracts and replicats at rest.
 *
 * A connection string is stored masked.  If that hides anything, the whole is stored beside it,
 * encrypted with the server's key: a dump restored elsewhere then loses the password alone.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/inval.h"

#include "crypto/key.h"
#include "secrets/secrets.h"
#include "shmem/control.h"
#include "store/catalog.h"
#include "store/copy_state.h"
#include "store/journal.h"
#include "store/origin.h"
#include "store/own_tables.h"
#include "store/process.h"
#include "store/rule_store.h"
#include "util/value_text.h"

/* The advisory lock functions use 1 and 2, so no role can take these locks. */
#define PROCESS_LOCK_SPACE 0xDD16

#define STATE_QUERY                                                                                \
	"SELECT name, slot_name, conninfo, started, pending_load, error, stopped_at,"                  \
	" source_database, failed_lsn AS commit_lsn, failed_statement AS statement"                    \
	" FROM ddlgate.replicat LEFT JOIN ddlgate.replicat_state USING (name)"

static const char *const load_names[] = {
	[LOAD_NONE] = "none",
	[LOAD_SCHEMA] = "schema",
	[LOAD_DATA] = "data",
	[LOAD_ALL] = "all",
};

InitialLoad
initial_load_from_name(const char *name)
{
	for (size_t load = 0; load < lengthof(load_names); load++)
	{
		if (pg_strcasecmp(name, load_names[load]) == 0)
			return (InitialLoad) load;
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid initial_load \"%s\"", name),
			errhint("Use 'all', 'schema', 'data' or 'none'."));
}

static char *
lsn_to_text(XLogRecPtr lsn)
{
	return psprintf("%X/%X", LSN_FORMAT_ARGS(lsn));
}

static StreamPlace
read_place(const QueryRow *row)
{
	const char *statement = column_text(row, "statement");

	return (StreamPlace){column_lsn(row, "commit_lsn"), statement ? pg_strtoint32(statement) : 0};
}

static void
execute_with(const char *sql, const char *name, const char *value)
{
	const char *args[] = {name, value};

	catalog_execute(sql, lengthof(args), args);
}

static void
execute_at(const char *sql, const char *name, StreamPlace place, const char *value)
{
	const char *args[] = {name, lsn_to_text(place.commit_lsn), psprintf("%d", place.statement),
						  value};

	catalog_execute(sql, lengthof(args), args);
}

static const char *
stored_kind(const char *name)
{
	return single_value(
		catalog_query("SELECT kind FROM ddlgate.process WHERE name = $1", 1, &name));
}

void
process_lock(const char *name, LOCKMODE mode)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, string_hash(name, NAMEDATALEN), PROCESS_LOCK_SPACE);
	LockAcquire(&tag, mode, false, false);
	AcceptInvalidationMessages();
}

bool
process_exists(const char *name)
{
	return stored_kind(name) != NULL;
}

ProcessKind
process_kind(const char *name)
{
	const char *kind = stored_kind(name);

	if (kind == NULL)
		process_report_missing(name);
	return kind[0] == 'e' ? PROCESS_EXTRACT : PROCESS_REPLICAT;
}

void
process_insert(const char *name, ProcessKind kind)
{
	own_tables_unpublish();
	execute_with("INSERT INTO ddlgate.process VALUES ($1, $2::\"char\")", name,
				 kind == PROCESS_EXTRACT ? "e" : "r");
	process_note_key();
}

void
process_note_key(void)
{
	const char *fingerprint;

	if (!catalog_is_current() || key_problem() != NULL)
		return;
	fingerprint = key_fingerprint();
	catalog_execute("DELETE FROM ddlgate.key_fingerprint WHERE fingerprint <> $1;"
					"INSERT INTO ddlgate.key_fingerprint SELECT $1"
					" WHERE EXISTS (TABLE ddlgate.process)"
					" AND NOT EXISTS (TABLE ddlgate.key_fingerprint) ON CONFLICT DO NOTHING",
					1, &fingerprint);
}

void
process_delete(const char *name)
{
	/* Other tables' rows go by ON DELETE CASCADE, which the role "replica" would not fire. */
	int guc_level = setting_override("session_replication_role", "origin");

	catalog_execute("DELETE FROM ddlgate.rule WHERE process = $1", 1, &name);
	journal_delete(name);
	if (catalog_is_current())
		catalog_execute("DELETE FROM ddlgate.saved_position WHERE name = $1", 1, &name);
	catalog_execute("DELETE FROM ddlgate.index_intent WHERE process = $1;"
					"DELETE FROM ddlgate.replicat_skip WHERE name = $1;"
					"DELETE FROM ddlgate.replicat_state WHERE name = $1;"
					"DELETE FROM ddlgate.replicat WHERE name = $1;"
					"DELETE FROM ddlgate.process WHERE name = $1",
					1, &name);
	AtEOXact_GUC(true, guc_level);
}

static List *
read_skips(const char *name)
{
	List *rows = catalog_query(
		"SELECT commit_lsn, statement FROM ddlgate.replicat_skip WHERE name = $1", 1, &name);
	List *skips = NIL;

	foreach_ptr (const QueryRow, row, rows)
	{
		StreamPlace *place = palloc(sizeof(StreamPlace));

		*place = read_place(row);
		skips = lappend(skips, place);
	}
	return skips;
}

Replicat *
replicat_read(const char *name)
{
	const QueryRow *row =
		first_row(catalog_query("SELECT * FROM ddlgate.replicat WHERE name = $1", 1, &name));
	Replicat *replicat;
	const char *secret;

	if (row == NULL)
		return NULL;
	secret = column_text(row, "secret");
	replicat = palloc(sizeof(Replicat));
	replicat->name = pstrdup(name);
	replicat->conninfo =
		secret ? key_decrypt(secret, psprintf("the connection string of replicat \"%s\"", name))
			   : column_text(row, "conninfo");
	replicat->extract = column_text(row, "extract_name");
	replicat->slot_name = column_text(row, "slot_name");
	replicat->origin_name = origin_name(name);
	replicat->run_as = column_text(row, "run_as");
	replicat->source_key = column_text(row, "source_key");
	replicat->pending_load = initial_load_from_name(column_text(row, "pending_load"));
	replicat->source_database = column_text(row, "source_database");
	replicat->resyncs = marks_read(name, MARK_RESYNC) != NIL;
	replicat->has_position = !replicat->resyncs && (replicat->pending_load == LOAD_NONE ||
													!XLogRecPtrIsInvalid(origin_progress(name)));
	replicat->load_jobs = catalog_is_current() ? (int) column_oid(row, "load_jobs") : 0;
	replicat->skips = read_skips(name);
	return replicat;
}

static ReplicatState *
state_from_row(const QueryRow *row)
{
	ReplicatState *state = palloc(sizeof(ReplicatState));

	state->name = column_text(row, "name");
	state->slot_name = column_text(row, "slot_name");
	state->source = column_text(row, "conninfo");
	state->copied = column_text(row, "started") == NULL || !origin_exists(state->name);
	state->started = !state->copied && column_is_true(row, "started");
	state->loading = initial_load_from_name(column_text(row, "pending_load")) != LOAD_NONE;
	state->error = state->copied ? NULL : column_text(row, "error");
	state->failed = read_place(row);
	state->stopped_at = column_lsn(row, "stopped_at");
	state->source_database = column_text(row, "source_database");
	return state;
}

ReplicatState *
replicat_state(const char *name)
{
	const QueryRow *row = first_row(catalog_query(STATE_QUERY " WHERE name = $1", 1, &name));

	return row ? state_from_row(row) : NULL;
}

List *
replicat_states(void)
{
	List *states = catalog_query(STATE_QUERY " ORDER BY name", 0, NULL);
	ListCell *cell;

	foreach (cell, states)
		lfirst(cell) = state_from_row(lfirst(cell));
	return states;
}

bool
replicat_enrol(const ReplicatState *state)
{
	return worker_enter(state->name, state->copied ? "" : state->slot_name, state->source);
}

void
replicat_insert(const Replicat *replicat)
{
	const char *args[] = {replicat->name,			replicat->extract,
						  replicat->slot_name,		replicat->run_as,
						  replicat->source_key,		load_names[replicat->pending_load],
						  replicat->source_database};

	Assert(process_exists(replicat->name));
	catalog_execute("INSERT INTO ddlgate.replicat"
					" (name, extract_name, slot_name, run_as, source_key, pending_load,"
					" source_database, conninfo) VALUES ($1, $2, $3, $4, $5, $6, $7, '')",
					lengthof(args), args);
	replicat_set_conninfo(replicat->name, replicat->conninfo);
	if (replicat->load_jobs > 0)
		execute_with("UPDATE ddlgate.replicat SET load_jobs = $2::integer WHERE name = $1",
					 replicat->name, psprintf("%d", replicat->load_jobs));
}

void
replicat_set_conninfo(const char *name, const char *conninfo)
{
	const char *shown = conninfo_mask(conninfo);
	const char *args[] = {name, shown, strcmp(shown, conninfo) != 0 ? key_encrypt(conninfo) : NULL};

	catalog_execute("UPDATE ddlgate.replicat SET conninfo = $2, secret = $3 WHERE name = $1",
					lengthof(args), args);
}

void
replicat_set_run_as(const char *name, const char *role)
{
	execute_with("UPDATE ddlgate.replicat SET run_as = $2 WHERE name = $1", name, role);
}

void
replicat_set_slot(const char *name, const char *slot_name)
{
	execute_with("UPDATE ddlgate.replicat SET slot_name = $2 WHERE name = $1", name, slot_name);
}

/* Before the change.  A replicat that is stopped, or started, stays so if it is told again. */
static void
note_change_of_state(const char *name, const char *unless_started)
{
	if (catalog_is_current())
		execute_with(
			"UPDATE ddlgate.replicat_state SET changed_at = clock_timestamp()"
			" WHERE name = $1 AND (error IS NOT NULL OR started IS DISTINCT FROM $2::boolean)",
			name, unless_started);
}

void
replicat_set_started(const char *name, bool started)
{
	note_change_of_state(name, started ? "true" : "false");
	execute_with("INSERT INTO ddlgate.replicat_state (name, started) VALUES ($1, $2::boolean)"
				 " ON CONFLICT (name) DO UPDATE SET started = excluded.started,"
				 " error = NULL, failed_lsn = NULL, failed_statement = NULL;"
				 "UPDATE ddlgate.replicat SET stopped_at = NULL WHERE name = $1 AND $2::boolean",
				 name, started ? "true" : "false");
}

void
replicat_save_position(const char *name)
{
	execute_with("UPDATE ddlgate.replicat SET stopped_at = greatest(stopped_at, $2::pg_lsn)"
				 " WHERE name = $1",
				 name, lsn_to_text(origin_progress(name)));
}

void
replicat_set_loaded(const char *name)
{
	note_change_of_state(name, NULL);
	catalog_execute("UPDATE ddlgate.replicat SET pending_load = 'none' WHERE name = $1;"
					"DELETE FROM ddlgate.replicat_skip WHERE name = $1 AND commit_lsn = '0/0'",
					1, &name);
}

void
replicat_set_resync(const Replicat *replicat)
{
	const char *args[] = {replicat->name, replicat->slot_name, replicat->source_key,
						  replicat->source_database};

	catalog_execute(
		"UPDATE ddlgate.replicat SET pending_load = 'none', slot_name = $2, source_key = $3,"
		" source_database = $4 WHERE name = $1;"
		"DELETE FROM ddlgate.index_intent WHERE process = $1;"
		"DELETE FROM ddlgate.replicat_skip WHERE name = $1",
		lengthof(args), args);
	mark_add(replicat->name, MARK_RESYNC, InvalidOid);
}

void
replicat_set_abended(const char *name, const char *error, StreamPlace place)
{
	note_change_of_state(name, NULL);
	execute_at("UPDATE ddlgate.replicat_state SET started = false, error = $4,"
			   " failed_lsn = $2::pg_lsn, failed_statement = $3::integer WHERE name = $1",
			   name, place, ddl_mask_secrets(error));
	replicat_save_position(name);
}

/* A source transaction may need several skips.  Those of earlier transactions are spent, and go. */
void
replicat_add_skip(const char *name, StreamPlace place)
{
	execute_at("DELETE FROM ddlgate.replicat_skip WHERE name = $1 AND commit_lsn < $2::pg_lsn;"
			   "INSERT INTO ddlgate.replicat_skip VALUES ($1, $2::pg_lsn, $3::integer)"
			   " ON CONFLICT DO NOTHING",
			   name, place, NULL);
}

/* The OID tells a database from one that was made with it as the template. */
char *
database_identity(void)
{
	List *rows = catalog_query("SELECT token FROM ddlgate.database_token", 0, NULL);

	return psprintf("%s.%u", single_value(rows), MyDatabaseId);
}

void
database_identity_renew(void)
{
	catalog_execute("DELETE FROM ddlgate.renewed_token;"
					"INSERT INTO ddlgate.renewed_token VALUES (right(gen_random_uuid()::text, 12))",
					0, NULL);
}
