/*
 * history.c
 *		Which WAL the source has, and where it parts from what a replicat has followed.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "remote/history.h"
#include "wire/stream.h"

/* A line of a history file holds a timeline, its end and a remark, with tabs between. */
static char *
read_timelines(Source *source, const char *current)
{
	StringInfoData timelines;
	char *file = NULL;
	char *rest = NULL;

	initStringInfo(&timelines);
	if (strcmp(current, "1") != 0)
		file = column_text(
			first_row(source_query(source, psprintf("TIMELINE_HISTORY %u", atooid(current)))),
			"content");
	for (char *line = file ? strtok_r(file, "\n", &rest) : NULL; line != NULL;
		 line = strtok_r(NULL, "\n", &rest))
	{
		char timeline[16];
		char end[32];

		if (sscanf(line, "%15[0-9] %31[0-9A-F/]", timeline, end) == 2)
			appendStringInfo(&timelines, "%s %s ", timeline, end);
	}
	appendStringInfoString(&timelines, current);
	return timelines.data;
}

/* A promotion since the connection began leaves the source taken for a standby, which it was. */
SourceHistory
history_read(Source *source)
{
	XLogRecPtr end = source_sync_point(source);
	const QueryRow *system = first_row(source_query(source, "IDENTIFY_SYSTEM"));

	return (SourceHistory){.system_id = strtou64(column_text(system, "systemid"), NULL, 10),
						   .timelines = read_timelines(source, column_text(system, "timeline")),
						   .is_standby = source->is_standby,
						   .end = end};
}

/* Takes a timeline off the front of the text.  The last has no end. */
static XLogRecPtr
next_timeline(const char **timelines, unsigned long *timeline)
{
	char *rest;
	uint64 end;

	*timeline = strtoul(*timelines, &rest, 10);
	if (*rest == '\0')
		return PG_UINT64_MAX;
	end = strtou64(rest, &rest, 16) << 32;
	if (*rest == '/')
		end |= strtou64(rest + 1, &rest, 16);
	*timelines = rest;
	return end;
}

Fork
history_fork(const char *followed, const char *found)
{
	for (XLogRecPtr start = InvalidXLogRecPtr; start != PG_UINT64_MAX;)
	{
		unsigned long ours;
		unsigned long theirs;
		XLogRecPtr our_end = next_timeline(&followed, &ours);
		XLogRecPtr their_end = next_timeline(&found, &theirs);

		if (ours != theirs)
			return (Fork){FORK_APART, start};
		if (our_end != their_end)
			return (Fork){our_end == PG_UINT64_MAX	   ? FORK_AHEAD
						  : their_end == PG_UINT64_MAX ? FORK_BEHIND
													   : FORK_APART,
						  Min(our_end, their_end)};
		start = our_end;
	}
	return (Fork){FORK_NONE, PG_UINT64_MAX};
}

static bool
is_commit(const WireBatch *batch, const SourceCommit *commit)
{
	return batch->first && batch->transaction.commit_lsn == commit->commit_lsn &&
		   batch->transaction.xid == commit->xid && batch->transaction.commit_time == commit->time;
}

/* A source of release 1.0 ignores the option that leaves out the transactions' contents. */
void
history_find_commits(Source *source, const Replicat *replicat, const char *identity,
					 const SourceCommit commits[2], bool found[2])
{
	List *rows = source_query_slot(
		source,
		psprintf("SELECT DISTINCT ON (xid::text) encode(data, 'hex') AS batch"
				 " FROM pg_logical_slot_peek_binary_changes(%s, '%X/%X', NULL,"
				 " '" WIRE_OPTION_VERSION "', '%d', '" WIRE_OPTION_EXTRACT "', %s,"
				 " '" WIRE_OPTION_DESTINATION "', %s, '" WIRE_OPTION_COMMITS_ONLY "', 'on')"
				 " WITH ORDINALITY WHERE xid IN ('%u', '%u') ORDER BY xid::text, ordinality",
				 quote_literal_cstr(replicat->slot_name), LSN_FORMAT_ARGS(commits[1].end_lsn),
				 source->format.version, quote_literal_cstr(replicat->extract),
				 quote_literal_cstr(identity), (TransactionId) commits[0].xid,
				 (TransactionId) commits[1].xid));

	found[0] = found[1] = false;
	foreach_ptr (const QueryRow, row, rows)
	{
		char *data = column_text(row, "batch");
		uint64 length = hex_decode(data, strlen(data), data);
		WireBatch batch;

		wire_get_batch(&(WireReader){data, data + length, source->encoding}, &batch);
		found[0] |= is_commit(&batch, &commits[0]);
		found[1] |= is_commit(&batch, &commits[1]);
	}
}

XLogRecPtr
history_upgraded_at(Source *source, const char *slot)
{
	const QueryRow *row = first_row(source_query(
		source, psprintf("SELECT split_part(roname, ' ', 3) AS lsn FROM pg_replication_origin"
						 " WHERE starts_with(roname, %s)",
						 quote_literal_cstr(psprintf(WIRE_UPGRADE_MARK " %s ", slot)))));

	return row ? column_lsn(row, "lsn") : InvalidXLogRecPtr;
}

bool
history_lacks_commit(Source *source, const SourceCommit *commit)
{
	return source_query(source,
						psprintf("SELECT WHERE ddlgate.wal_lacks_commit('%X/%X', " INT64_FORMAT ")",
								 LSN_FORMAT_ARGS(commit->commit_lsn), commit->time)) != NIL;
}

bool
history_has_later_commit(Source *source, XLogRecPtr start, XLogRecPtr end, TimestampTz time)
{
	return source_query(
			   source,
			   psprintf("SELECT WHERE ddlgate.wal_has_later_commit('%X/%X', '%X/%X', " INT64_FORMAT
						")",
						LSN_FORMAT_ARGS(start), LSN_FORMAT_ARGS(end), time)) != NIL;
}

XLogRecPtr
history_signed_otherwise(Source *source, XLogRecPtr since)
{
	return column_lsn(
		first_row(source_query(
			source, psprintf("SELECT ddlgate.signed_otherwise('%X/%X')", LSN_FORMAT_ARGS(since)))),
		"signed_otherwise");
}
