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
#include "replication/walsender.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "plugin/backlog.h"
#include "plugin/commit_view.h"
#include "plugin/extract_rules.h"
#include "plugin/table_cache.h"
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
	bool dropped;		 /* it has been at the destination */
	bool replicated;	 /* it is a local replicat's work */
	bool tag_excluded;	 /* and EXCLUDETAG names that replicat */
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
	uint32 changes;
	XLogRecPtr catalog_commit; /* no earlier transaction changed the catalogs later than this */
} Plugin;

extern PGDLLEXPORT void _PG_output_plugin_init(OutputPluginCallbacks *callbacks);

static const char *
option(List *options, const char *name, bool required)
{
	ListCell *cell;

	foreach (cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return pstrdup(defGetString(lfirst(cell)));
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
	tables_init(&plugin->output);
	decoding->output_plugin_private = plugin;

	/* Only the default changes: a value that anyone has set prevails. */
	if (am_walsender)
		SetConfigOption("logical_decoding_work_mem", DEFAULT_DECODING_MEMORY, PGC_USERSET,
						PGC_S_DYNAMIC_DEFAULT);
}

static void
on_begin(LogicalDecodingContext *decoding, ReorderBufferTXN *txn)
{
	Plugin *plugin = decoding->output_plugin_private;
	bool rules_changed = extract_refresh(&plugin->extract, txn);

	if (XLogRecPtrIsInvalid(plugin->catalog_commit))
		plugin->catalog_commit = txn->final_lsn;
	MemoryContextReset(plugin->transaction_context);
	plugin->transaction = (DecodedTransaction){0};
	output_begin(&plugin->output, txn);
	tables_begin(txn, plugin->extract.rules, rules_changed);
}

static void
on_commit(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, XLogRecPtr commit_lsn)
{
	Plugin *plugin = decoding->output_plugin_private;

	if (rbtxn_has_catalog_changes(txn))
		plugin->catalog_commit = txn->final_lsn;
	tables_recheck();
	output_commit(&plugin->output, plugin->extract.name);
}

static void
note_provenance(Plugin *plugin, WireReader *payload)
{
	Provenance *provenance = wire_get_provenance(payload);
	List *excluded = plugin->extract.rules->options.excluded_tags;

	plugin->transaction.replicated = true;
	plugin->transaction.dropped = text_is_listed(provenance->path, plugin->destination);
	plugin->transaction.tag_excluded =
		text_is_listed(excluded, provenance->tag) || text_is_listed(excluded, "+");
	plugin->output.batch.transaction.path = provenance->path;
}

static void
forward(Plugin *plugin, WireMessageKind kind, WireReader encoded)
{
	if (plugin->output.format.version < WIRE_VERSION_WITH_FIELDS)
		encoded = wire_without_fields(encoded);
	output_add(&plugin->output, &(WireMessage){.kind = kind, .encoded = encoded});
}

/* A replicat that cannot begin a detach does all of it when the second step comes. */
static bool
is_for_replicat(const Plugin *plugin, WireReader record)
{
	return (plugin->output.format.capabilities & WIRE_PENDING_DETACH) ||
		   !wire_get_record(&record)->begins_detach;
}

/* Its schema's name may by now be another's, which the target could not tell. */
static void
mark_if_overtaken(Plugin *plugin, const ReorderBufferTXN *txn, WalMessage *message)
{
	WireReader in = message->payload;
	DdlRecord *record = wire_get_record(&in);
	StringInfoData marked;

	record->renamed_schema =
		name_renamed_schema(plugin->output.decoding, txn, record->statement.names);
	if (record->renamed_schema == NULL)
		return;
	initStringInfo(&marked);
	wire_put_record(&marked, record);
	message->payload.next = marked.data;
	message->payload.end = marked.data + marked.len;
}

static void
follow_message(Plugin *plugin, const ReorderBufferTXN *txn, WalMessage *message)
{
	DecodedTransaction *transaction = &plugin->transaction;
	MemoryContext caller = MemoryContextSwitchTo(plugin->transaction_context);

	switch (message->kind)
	{
		case WAL_MESSAGE_STATEMENT:
			if (extract_catch_up(&plugin->extract, txn))
				tables_use_rules(plugin->extract.rules);
			if (is_for_replicat(plugin, message->payload))
				forward(plugin, WIRE_RECORD, message->payload);
			transaction->sent_statement = true;
			break;
		case WAL_MESSAGE_FACTS:
			forward(plugin, WIRE_FACTS, message->payload);
			break;
		case WAL_MESSAGE_REWRITE:
			transaction->rewritten =
				lappend_oid(transaction->rewritten, (Oid) wire_get_number(&message->payload));
			break;
		case WAL_MESSAGE_REWRITE_END:
			list_free(transaction->rewritten);
			transaction->rewritten = NIL;
			transaction->sent_statement = false;
			break;
		case WAL_MESSAGE_PROVENANCE:
			note_provenance(plugin, &message->payload);
			break;
		case WAL_MESSAGE_SCRIPT:
			transaction->in_script = wire_get_byte(&message->payload) != 0;
			break;
	}
	MemoryContextSwitchTo(caller);
}

static MemoryContext
enter_change(Plugin *plugin)
{
	if (++plugin->changes % CHANGES_PER_PROGRESS == 0)
		OutputPluginUpdateProgress(plugin->output.decoding, false);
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

	if (!transactional || plugin->transaction.dropped || strcmp(prefix, WAL_MESSAGE_PREFIX) != 0)
		return;
	caller = enter_change(plugin);
	if (wal_message_open(data, length, txn->xid, &plugin->transaction.message_counter, &message))
	{
		tables_recheck();
		if (message.kind == WAL_MESSAGE_STATEMENT && lsn <= plugin->catalog_commit)
			mark_if_overtaken(plugin, txn, &message);
		if (message.extract == NULL || strcmp(message.extract, plugin->extract.name) == 0)
			follow_message(plugin, txn, &message);
	}
	MemoryContextSwitchTo(caller);
}

/* NULL if no ordinary change of this transaction to it is sent. */
static const CapturedTable *
find_sent_table(const DecodedTransaction *transaction, Relation relation)
{
	const CapturedTable *table;

	if (transaction->dropped || transaction->tag_excluded ||
		OidIsValid(relation->rd_rel->relrewrite))
		return NULL;
	table = tables_find(relation);
	if (table == NULL || (table->of_extension && transaction->in_script))
		return NULL;
	return (transaction->replicated ? table->rules->replicates : table->rules->applops) ? table
																						: NULL;
}

static void
send_row(Plugin *plugin, const CapturedTable *table, Relation relation, RowAction action,
		 ReorderBufferChange *change)
{
	HeapTuple old_tuple = compat_decoded_tuple(change->data.tp.oldtuple);
	HeapTuple new_tuple = compat_decoded_tuple(change->data.tp.newtuple);
	WireMessage message = {.kind = WIRE_CHANGE};
	RowChange *row = &message.change;

	*row = (RowChange){.action = action,
					   .table = RelationGetRelid(relation),
					   .ncolumns = table->description->ncolumns};
	if (action == ROW_DELETE || (action == ROW_UPDATE && old_tuple))
		row->old_row = encode_old_row(table->encoder, relation, old_tuple);
	if (action != ROW_DELETE)
		row->new_row = encode_new_row(table->encoder, relation, new_tuple);
	tables_introduce(table);
	output_add(&plugin->output, &message);
}

static void
send_change(Plugin *plugin, Relation relation, ReorderBufferChange *change)
{
	const CapturedTable *table = find_sent_table(&plugin->transaction, relation);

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

	if (rewritten != NIL && change->action != REORDER_BUFFER_CHANGE_DELETE &&
		(list_member_oid(rewritten, relation->rd_rel->relrewrite) ||
		 list_member_oid(rewritten, RelationGetRelid(relation))))
		send_rewritten(plugin, relation, change);
	else
		send_change(plugin, relation, change);
	MemoryContextSwitchTo(caller);
}

static void
on_truncate(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, int count,
			Relation relations[], ReorderBufferChange *change)
{
	Plugin *plugin = decoding->output_plugin_private;
	MemoryContext caller = enter_change(plugin);
	WireTruncate truncate = {.restart_identity = change->data.truncate.restart_seqs};

	for (int i = 0; i < count; i++)
	{
		const CapturedTable *table = find_sent_table(&plugin->transaction, relations[i]);

		if (table == NULL || !table->rules->truncates)
			continue;
		tables_introduce(table);
		truncate.tables = lappend_oid(truncate.tables, RelationGetRelid(relations[i]));
	}
	if (truncate.tables != NIL)
		output_add(&plugin->output, &(WireMessage){.kind = WIRE_TRUNCATE, .truncate = &truncate});
	MemoryContextSwitchTo(caller);
}

/* No origin is ever filtered: provenance does that job. */
static bool
on_origin(LogicalDecodingContext *decoding, RepOriginId origin)
{
	return backlog_decode(decoding);
}

/* With no callbacks for two-phase commit, a prepared transaction is decoded when it commits. */
void
_PG_output_plugin_init(OutputPluginCallbacks *callbacks)
{
	callbacks->startup_cb = on_startup;
	callbacks->filter_by_origin_cb = on_origin;
	callbacks->begin_cb = on_begin;
	callbacks->message_cb = on_message;
	callbacks->change_cb = on_change;
	callbacks->truncate_cb = on_truncate;
	callbacks->commit_cb = on_commit;
}
