/*
 * status.c
 *		The functions behind the views status, stats and version.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "access/xlogrecovery.h"
#include "fmgr.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/pg_lsn.h"
#include "utils/timestamp.h"

#include "secrets/secrets.h"
#include "shmem/shared.h"
#include "shmem/table_stats.h"
#include "store/catalog.h"
#include "store/origin.h"
#include "store/process.h"
#include "store/slots.h"
#include "util/wal_commits.h"

enum
{
	STATUS_NAME,
	STATUS_STATE,
	STATUS_PID,
	STATUS_APPLIED_LSN,
	STATUS_LAG_BYTES,
	STATUS_LAG,
	STATUS_LAST_ERROR,
	STATUS_SLOT_NAME,
	STATUS_SOURCE,
	STATUS_COLUMNS
};

typedef struct StatusRow
{
	Datum values[STATUS_COLUMNS];
	bool nulls[STATUS_COLUMNS];
} StatusRow;

PG_FUNCTION_INFO_V1(ddlgate_replicat_status);
PG_FUNCTION_INFO_V1(ddlgate_slot_extract);
PG_FUNCTION_INFO_V1(ddlgate_process_counters);
PG_FUNCTION_INFO_V1(ddlgate_library_version);

static void
set_value(StatusRow *row, int column, Datum value)
{
	row->values[column] = value;
	row->nulls[column] = false;
}

static void
set_text(StatusRow *row, int column, const char *text)
{
	if (text != NULL)
		set_value(row, column, CStringGetTextDatum(text));
}

/* What keeps a started replicat from working, or NULL. */
static const char *
passing_fault(const SharedProcess *live)
{
	if (RecoveryInProgress())
		return "this server is a standby: replicats run once it is promoted";
	if (live->pid != 0 && live->error[0] == '\0')
		return NULL;
	return live->error[0] ? ddl_mask_secrets(live->error) : "waiting for a worker to start";
}

static const char *
state_name(const ReplicatState *state, const char *fault)
{
	if (!state->started)
		return state->error == NULL			 ? "stopped"
			   : is_suspension(state->error) ? "suspended"
											 : "abended";
	if (fault != NULL)
		return "retrying";
	return state->loading ? "loading" : "running";
}

/*
 * A replicat that is not streaming does not know the end of the source's WAL, only how long its
 * next transaction has waited.
 */
static void
set_lag(StatusRow *row, const SharedProcess *live, XLogRecPtr applied, bool is_streaming)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz since = live->behind_since ? Min(live->behind_since, now) : now;

	if (is_streaming)
		set_value(row, STATUS_LAG_BYTES,
				  UInt64GetDatum(live->source_end > applied ? live->source_end - applied : 0));
	if (is_streaming || live->behind_since != 0)
		set_value(row, STATUS_LAG,
				  DirectFunctionCall2(timestamp_mi, TimestampTzGetDatum(now),
									  TimestampTzGetDatum(since)));
}

static void
fill_status(StatusRow *row, const ReplicatState *state)
{
	SharedProcess live = shared_copy(state->name);
	const char *fault = state->started ? passing_fault(&live) : NULL;
	XLogRecPtr applied = Max(origin_progress(state->name), state->stopped_at);

	memset(row->nulls, true, sizeof(row->nulls));
	set_text(row, STATUS_NAME, state->name);
	set_text(row, STATUS_STATE, state_name(state, fault));
	if (state->started && live.waiting[0])
		set_text(row, STATUS_LAST_ERROR, live.waiting);
	set_text(row, STATUS_LAST_ERROR, state->error ? state->error : fault);
	set_text(row, STATUS_SLOT_NAME, state->slot_name);
	set_text(row, STATUS_SOURCE, state->source);
	if (state->started && live.pid != 0)
		set_value(row, STATUS_PID, Int32GetDatum(live.pid));
	if (state->loading || XLogRecPtrIsInvalid(applied))
		return;
	set_value(row, STATUS_APPLIED_LSN, LSNGetDatum(applied));
	set_lag(row, &live, applied,
			state->started && fault == NULL && !XLogRecPtrIsInvalid(live.source_end));
}

Datum
ddlgate_replicat_status(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	List *states;

	catalog_require();
	states = replicat_states();
	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr (const ReplicatState, state, states)
	{
		StatusRow row = {0};

		fill_status(&row, state);
		tuplestore_putvalues(result->setResult, result->setDesc, row.values, row.nulls);
	}
	PG_RETURN_VOID();
}

Datum
ddlgate_slot_extract(PG_FUNCTION_ARGS)
{
	Oid database = PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1);
	char *extract = PG_ARGISNULL(0) ? NULL : slot_extract(NameStr(*PG_GETARG_NAME(0)), database);

	if (extract == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(extract));
}

/* The columns are in the order of enum Counter. */
Datum
ddlgate_process_counters(PG_FUNCTION_ARGS)
{
	Datum values[COUNTER_COUNT];
	bool nulls[COUNTER_COUNT] = {0};
	SharedProcess entry;
	TupleDesc columns;

	catalog_require();
	entry = shared_copy(NameStr(*PG_GETARG_NAME(0)));
	for (int i = 0; i < COUNTER_COUNT; i++)
		values[i] = Int64GetDatum(entry.counters[i]);
	get_call_result_type(fcinfo, NULL, &columns);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls)));
}

PG_FUNCTION_INFO_V1(ddlgate_table_counters);
Datum
ddlgate_table_counters(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	catalog_require();
	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr (const TableStats, table, table_stats_list())
	{
		Datum values[2 + TABLE_COUNTERS] = {CStringGetTextDatum(NameStr(table->process)),
											ObjectIdGetDatum(table->relid)};
		bool nulls[lengthof(values)] = {0};

		for (int i = 0; i < TABLE_COUNTERS; i++)
			values[2 + i] = Int64GetDatum(table->counters[i]);
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(ddlgate_fault_changed_at);
Datum
ddlgate_fault_changed_at(PG_FUNCTION_ARGS)
{
	TimestampTz changed;

	catalog_require();
	changed = shared_copy(NameStr(*PG_GETARG_NAME(0))).fault_changed_at;
	PG_RETURN_TIMESTAMPTZ(changed != 0 ? changed : PgStartTime);
}

Datum
ddlgate_library_version(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(CATALOG_VERSION));
}

PG_FUNCTION_INFO_V1(ddlgate_slot_lag);

/* NULL if the search gave up. */
Datum
ddlgate_slot_lag(PG_FUNCTION_ARGS)
{
	XLogRecPtr start = PG_GETARG_LSN(0);
	XLogRecPtr end = RecoveryInProgress() ? GetXLogReplayRecPtr(NULL) : GetFlushRecPtr(NULL);
	WalCommit first;
	TimestampTz now;
	WalSearch search;

	if (start < (XLogRecPtr) wal_segment_size)
		PG_RETURN_NULL();
	search = wal_find_commit(start, Min(end, start + WAL_SEARCH_LIMIT), DT_NOBEGIN, &first);
	if (search != WAL_FOUND && (search == WAL_REMOVED || end > start + WAL_SEARCH_LIMIT))
		PG_RETURN_NULL();
	now = GetCurrentTimestamp();
	return DirectFunctionCall2(
		timestamp_mi, TimestampTzGetDatum(now),
		TimestampTzGetDatum(search == WAL_FOUND ? Min(first.time, now) : now));
}
