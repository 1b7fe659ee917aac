/*
 * plugin.c
 *		The output plugin: one extract's statements and row changes, in the order of the WAL.
 *
 * Statements were judged when they were written, so their messages are verified and passed on as
 * they stand.  Rows are judged here.  A transaction that has already been in the database that
 * asks for it is dropped whole, whatever the rules say, which is why nothing can circle.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "miscadmin.h"
#include "replication/walsender.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "plugin/backlog.h"
#include "plugin/extract_rules.h"
#include "plugin/overtaken.h"
#include "plugin/reused_tids.h"
#include "plugin/slot_start.h"
#include "plugin/stamps.h"
#include "plugin/standby_wait.h"
#include "plugin/table_cache.h"
#include "publish/publish.h"
#include "publish/wal_message.h"
#include "util/compat.h"
#include "util/text.h"

/* A transaction that outgrows logical_decoding_work_mem costs several system calls a row. */
#define DEFAULT_DECODING_MEMORY "256MB"

/* How many changes may pass before the walsender gets to answer the replicat. */
#define CHANGES_PER_PROGRESS 1000

typedef struct DecodedTransaction
{
	uint64 message_counter;
	bool dropped;			/* it has been at the destination */
	Provenance *provenance; /* if it is a local replicat's work */
	CommitView view;
	bool is_excluded; /* it is the work of a role that EXCLUDEUSER names */
	int64 rows;
	Stamp own_stamp;
	Stamp stamp; /* of the changes in hand: that, or a replicat's */
	Stamp sent_stamp;
	bool in_script;		 /* an extension's script is running */
	bool sent_statement; /* since the last rewrite ended */
	List *rewritten;	 /* of OIDs */
} DecodedTransaction;

typedef struct Plugin
{
	const char *destination;
	Extract extract;
	Output output;
	DecodedTransaction transaction;
	MemoryContext transaction_context;
	MemoryContext change_context;
	Stamps stamps;
	uint32 changes;
	XLogRecPtr catalog_commit;	/* no earlier transaction changed the catalogs later than this */
	TransactionId ended_before; /* see slot_start.c */
} Plugin;

extern PGDLLEXPORT void _PG_output_plugin_init(OutputPluginCallbacks *callbacks);

static const char *
option(List *options, const char *name, bool required)
{
	foreach_node (DefElem, option, options)
		if (strcmp(option->defname, name) == 0)
			return pstrdup(defGetString(option));
	if (required)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("output plugin ddlgate needs option \"%s\"", name));
	return NULL;
}

static void
on_startup(LogicalDecodingContext *decoding, OutputPluginOptions *options, bool creating)
{
	List *given = decoding->output_plugin_options;
	Plugin *plugin;
	WireFormat format;

	options->output_type = OUTPUT_PLUGIN_BINARY_OUTPUT;
	options->receive_rewrites = true;
	if (creating)
		return;
	format = wire_accept(pg_strtoint32(option(given, WIRE_OPTION_VERSION, true)),
						 option(given, WIRE_OPTION_CAPABILITIES, false));
	plugin = palloc0(sizeof(Plugin));
	plugin->destination = option(given, WIRE_OPTION_DESTINATION, true);
	plugin->transaction_context =
		AllocSetContextCreate(decoding->context, "ddlgate transaction", ALLOCSET_SMALL_SIZES);
	plugin->change_context =
		AllocSetContextCreate(decoding->context, "ddlgate change", ALLOCSET_DEFAULT_SIZES);
	extract_init(&plugin->extract, option(given, WIRE_OPTION_EXTRACT, true));
	output_init(&plugin->output, decoding, format);
	plugin->output.commits_only = option(given, WIRE_OPTION_COMMITS_ONLY, false) != NULL;
	tables_create(&plugin->output);
	decoding->output_plugin_private = plugin;

	/* Only the default changes: a value that anyone has set prevails. */
	if (am_walsender)
		SetConfigOption("logical_decoding_work_mem", DEFAULT_DECODING_MEMORY, PGC_USERSET,
						PGC_S_DYNAMIC_DEFAULT);
}

/*
 * pg_upgrade makes each slot anew, once it has seen that the old one had nothing left to send.  The
 * mark tells a replicat that its slot jumped for that reason, and to where.
 */
static void
on_shutdown(LogicalDecodingContext *decoding)
{
	if (IsBinaryUpgrade && IsTransactionState())
		(void) replorigin_create(psprintf(WIRE_UPGRADE_MARK " %s %X/%X",
										  NameStr(decoding->slot->data.name),
										  LSN_FORMAT_ARGS(decoding->slot->data.confirmed_flush)));
}

static void
on_begin(LogicalDecodingContext *decoding, ReorderBufferTXN *txn)
{
	Plugin *plugin = decoding->output_plugin_private;
	bool rules_changed;

	slot_start_mend(decoding, plugin->ended_before);
	rules_changed = extract_refresh(&plugin->extract, txn);
	if (XLogRecPtrIsInvalid(plugin->catalog_commit))
		plugin->catalog_commit = txn->final_lsn;
	standby_wait(txn->end_lsn);
	MemoryContextReset(plugin->transaction_context);
	plugin->transaction =
		(DecodedTransaction){.view = {decoding, txn, plugin->transaction_context}};
	plugin->transaction.dropped = plugin->output.commits_only;
	plugin->transaction.stamp = plugin->transaction.own_stamp =
		stamps_take(&plugin->stamps, txn->xid);
	output_begin(&plugin->output, txn);
	commit_view_enter(&plugin->transaction.view);
	tables_begin(txn, plugin->extract.rules, rules_changed);
	commit_view_leave(&plugin->transaction.view);
}

static void
on_commit(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, XLogRecPtr commit_lsn)
{
	Plugin *plugin = decoding->output_plugin_private;

	if (rbtxn_has_catalog_changes(txn))
		plugin->catalog_commit = txn->final_lsn;
	tables_recheck();
	MemoryContextReset(plugin->change_context);
	output_commit(&plugin->output, plugin->extract.name);
}

/* One with no path ends a piece of a replicat's work within a user's transaction. */
static void
note_provenance(Plugin *plugin, Provenance *provenance)
{
	plugin->transaction.provenance = provenance->path != NIL ? provenance : NULL;
	plugin->transaction.stamp =
		provenance->path != NIL ? (Stamp){0} : plugin->transaction.own_stamp;
	plugin->transaction.dropped = text_is_listed(provenance->path, plugin->destination);
	if (!plugin->transaction.dropped && provenance->path != NIL)
		plugin->output.batch.transaction.path = provenance->path;
}

static void
forward(Plugin *plugin, WireMessageKind kind, WireReader encoded)
{
	if (plugin->output.format.version < WIRE_VERSION_WITH_FIELDS)
		encoded = wire_without_fields(encoded);
	output_add(&plugin->output, &(WireMessage){.kind = kind, .encoded = encoded});
}

static void
send_statement(Plugin *plugin, XLogRecPtr lsn, WireReader encoded)
{
	WireFormat format = plugin->output.format;
	WireReader in = encoded;
	DdlRecord *record = wire_get_record(&in);

	/* A replicat that cannot begin a detach does all of it when the second step comes. */
	if (record->begins_detach && !(format.capabilities & WIRE_PENDING_DETACH))
		return;
	if (lsn <= plugin->catalog_commit && overtaken_mark(&plugin->transaction.view, record))
	{
		StringInfo marked = makeStringInfo();

		if (format.version < WIRE_VERSION_WITH_FIELDS)
		{
			record->renamed_labels = NIL;
			record->altered_type = NULL;
		}
		wire_put_record(marked, record);
		encoded = wire_reader(marked);
	}
	forward(plugin, WIRE_RECORD, encoded);
}

static void
send_facts(Plugin *plugin, WireReader encoded)
{
	WireReader in = encoded;
	DdlFacts *facts = wire_get_facts(&in);

	if (facts->copied && !overtaken_models(&plugin->transaction.view, facts->copied))
	{
		StringInfo plain = makeStringInfo();

		facts->copied = NULL;
		wire_put_facts(plain, facts);
		encoded = wire_reader(plain);
	}
	forward(plugin, WIRE_FACTS, encoded);
}

static void
follow_message(Plugin *plugin, const ReorderBufferTXN *txn, XLogRecPtr lsn, WalMessage *message)
{
	DecodedTransaction *transaction = &plugin->transaction;

	switch (message->kind)
	{
		case WAL_MESSAGE_STATEMENT:
			if (extract_catch_up(&plugin->extract, txn))
				tables_use_rules(plugin->extract.rules);
			send_statement(plugin, lsn, message->payload);
			transaction->sent_statement = true;
			return;
		case WAL_MESSAGE_FACTS:
			send_facts(plugin, message->payload);
			return;
		case WAL_MESSAGE_REWRITE:
			MemoryContextSwitchTo(plugin->transaction_context);
			transaction->rewritten =
				lappend_oid(transaction->rewritten, (Oid) wire_get_number(&message->payload));
			break;
		case WAL_MESSAGE_REWRITE_END:
			list_free(transaction->rewritten);
			transaction->rewritten = NIL;
			transaction->sent_statement = false;
			break;
		case WAL_MESSAGE_PROVENANCE:
			MemoryContextSwitchTo(plugin->transaction_context);
			note_provenance(plugin, wire_get_provenance(&message->payload));
			break;
		case WAL_MESSAGE_STAMP:
			transaction->stamp = wire_get_stamp(&message->payload);
			break;
		case WAL_MESSAGE_EXCLUDED_USER:
			transaction->is_excluded = true;
			break;
		case WAL_MESSAGE_SCRIPT:
			transaction->in_script = wire_get_byte(&message->payload) != 0;
			break;
		default:
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("WAL holds a kind of message from a later release of ddlgate"),
					errhint("Install that release on the source again."));
	}

	/* A later release may add fields at the end of any of these. */
	if (message->payload.next < message->payload.end)
		(void) wire_get_fields(&message->payload, WIRE_LAST_ODD_TAG);
}

static MemoryContext
enter_change(Plugin *plugin)
{
	if (++plugin->changes % CHANGES_PER_PROGRESS == 0)
	{
		output_flush();
		OutputPluginUpdateProgress(plugin->output.decoding, false);
	}
	MemoryContextReset(plugin->change_context);
	return MemoryContextSwitchTo(plugin->change_context);
}

/* Any role can write a message, so a bad one is passed over: an error would halt the slot. */
static void
on_message(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, XLogRecPtr lsn,
		   bool transactional, const char *prefix, Size length, const char *data)
{
	Plugin *plugin = decoding->output_plugin_private;
	MemoryContext caller;
	WalMessage message;

	if (!transactional || plugin->output.commits_only || strcmp(prefix, WAL_MESSAGE_PREFIX) != 0)
		return;
	caller = enter_change(plugin);
	if (wal_message_open(data, length, txn->xid, &plugin->transaction.message_counter, &message) &&
		(!plugin->transaction.dropped || message.kind == WAL_MESSAGE_PROVENANCE))
	{
		tables_recheck();

		if (message.extract == NULL || strcmp(message.extract, plugin->extract.name) == 0)
			follow_message(plugin, txn, lsn, &message);
	}
	MemoryContextSwitchTo(caller);
}

/* NULL if no ordinary change of this transaction to it is sent. */
static const CapturedTable *
find_sent_table(const Plugin *plugin, Relation relation)
{
	const DecodedTransaction *transaction = &plugin->transaction;
	const CapturedTable *table;

	if (transaction->dropped || transaction->is_excluded ||
		OidIsValid(relation->rd_rel->relrewrite))
		return NULL;
	table = tables_find(relation);
	if (table == NULL || (table->of_extension && transaction->in_script) ||
		table->rules->actions == EVENT_IGNORE)
		return NULL;
	return publish_sends_rows(plugin->extract.rules, table->rules, transaction->provenance) ? table
																							: NULL;
}

/* A table that is not under AUTOCDR here has no versions, so a stamp would promise too much. */
static void
introduce(Plugin *plugin, const CapturedTable *table)
{
	Stamp stamp = table->rules->autocdr ? plugin->transaction.stamp : (Stamp){0};

	tables_introduce(table);
	if (!stamp_equals(stamp, plugin->transaction.sent_stamp) &&
		(plugin->output.format.capabilities & WIRE_STAMPS))
		output_add(&plugin->output, &(WireMessage){.kind = WIRE_STAMP, .stamp = stamp});
	plugin->transaction.sent_stamp = stamp;
}

static void
send_row(Plugin *plugin, const CapturedTable *table, Relation relation, RowAction action,
		 ReorderBufferChange *change)
{
	WireMessage message = {.kind = WIRE_CHANGE, .change = {action, RelationGetRelid(relation)}};
	const WireTransaction *sent = &plugin->output.batch.transaction;

	plugin->transaction.rows++;
	if (table->sending->projection != NULL)
		table->sending->projection->circumstances =
			(Circumstances){plugin->extract.name, sent->xid, sent->commit_lsn, sent->commit_time,
							plugin->transaction.rows};
	if (!sending_change(table->sending, relation, compat_decoded_tuple(change->data.tp.oldtuple),
						compat_decoded_tuple(change->data.tp.newtuple), &message.change))
		return;
	if (message.change.failure != NULL)
		wire_require(plugin->output.format, WIRE_UNSENT_ROWS,
					 psprintf("skipping a row of table \"%s\" that cannot be sent",
							  table->sending->description->source->name.name));
	introduce(plugin, table);
	output_add(&plugin->output, &message);
}

static void
send_change(Plugin *plugin, Relation relation, ReorderBufferChange *change)
{
	const CapturedTable *table = find_sent_table(plugin, relation);

	if (table == NULL)
		return;
	if (change->action == REORDER_BUFFER_CHANGE_INSERT && table->rules->inserts)
		send_row(plugin, table, relation, ROW_INSERT, change);
	else if (change->action == REORDER_BUFFER_CHANGE_UPDATE && table->rules->updates)
		send_row(plugin, table, relation, ROW_UPDATE, change);
	else if (change->action == REORDER_BUFFER_CHANGE_DELETE && table->rules->deletes)
		send_row(plugin, table, relation, ROW_DELETE, change);
}

/* These rows are part of a statement, so they go where it went. */
static void
send_rewritten(Plugin *plugin, Relation relation, ReorderBufferChange *change)
{
	const CapturedTable *table = plugin->transaction.sent_statement ? tables_find(relation) : NULL;

	if (table && table->rules->inserts)
		send_row(plugin, table, relation, ROW_REWRITE, change);
}

static void
on_change(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, Relation relation,
		  ReorderBufferChange *change)
{
	Plugin *plugin = decoding->output_plugin_private;
	MemoryContext caller = enter_change(plugin);
	List *rewritten = plugin->transaction.rewritten;

	commit_view_enter(&plugin->transaction.view);
	if (rewritten != NIL && change->action != REORDER_BUFFER_CHANGE_DELETE &&
		(list_member_oid(rewritten, relation->rd_rel->relrewrite) ||
		 list_member_oid(rewritten, RelationGetRelid(relation))))
		send_rewritten(plugin, relation, change);
	else
		send_change(plugin, relation, change);
	commit_view_leave(&plugin->transaction.view);
	MemoryContextSwitchTo(caller);
}

static void
on_truncate(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, int count,
			Relation relations[], ReorderBufferChange *change)
{
	Plugin *plugin = decoding->output_plugin_private;
	MemoryContext caller = enter_change(plugin);
	WireTruncate truncate = {.restart_identity = change->data.truncate.restart_seqs};

	commit_view_enter(&plugin->transaction.view);
	for (int i = 0; i < count; i++)
	{
		const CapturedTable *table = find_sent_table(plugin, relations[i]);

		if (table == NULL || !table->rules->truncates ||
			table->rules->truncate_actions == EVENT_IGNORE)
			continue;
		if (table->rules->autocdr)
			introduce(plugin, table);
		else
			tables_introduce(table);
		truncate.tables = lappend_oid(truncate.tables, RelationGetRelid(relations[i]));
	}
	commit_view_leave(&plugin->transaction.view);
	if (truncate.tables != NIL)
		output_add(&plugin->output, &(WireMessage){.kind = WIRE_TRUNCATE, .truncate = &truncate});
	MemoryContextSwitchTo(caller);
}

/* No origin is ever filtered: provenance does that job. */
static bool
on_origin(LogicalDecodingContext *decoding, RepOriginId origin)
{
	Plugin *plugin = decoding->output_plugin_private;

	if (plugin != NULL)
	{
		slot_start_note(decoding, &plugin->ended_before);
		stamps_note(&plugin->stamps, decoding);
	}
	reused_tids_mend(decoding);
	return plugin != NULL && backlog_decode(&plugin->output);
}

/* With no callbacks for two-phase commit, a prepared transaction is decoded when it commits. */
void
_PG_output_plugin_init(OutputPluginCallbacks *callbacks)
{
	callbacks->startup_cb = on_startup;
	callbacks->shutdown_cb = on_shutdown;
	callbacks->filter_by_origin_cb = on_origin;
	callbacks->begin_cb = on_begin;
	callbacks->message_cb = on_message;
	callbacks->change_cb = on_change;
	callbacks->truncate_cb = on_truncate;
	callbacks->commit_cb = on_commit;
}
