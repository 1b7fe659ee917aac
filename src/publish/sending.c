/*
 * sending.c
 *		What an extract sends of one table, in its stream and outside it.
 *
 * An error in an expression travels in place of the row, where it can be skipped.  Its message
 * could quote a value, and the row may be one that must stay, so only its SQLSTATE goes.  The rest
 * is in this server's log.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "storage/lwlock.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "project/passage.h"
#include "publish/captured.h"
#include "publish/sending.h"
#include "rules/row_rules.h"
#include "util/subtransaction.h"
#include "util/text.h"

typedef struct Compiling
{
	Sending *sending;
	const TableRules *rules;
	RowShape shape;
} Compiling;

typedef struct Projecting
{
	Projection *projection;
	const RowChange *change;
	bool is_new;
	RowChange result;
	Passage passage;
} Projecting;

/* The decoder, and a reading as of a snapshot, end with an abort that releases what was held. */
static const ErrorData *
attempt(void (*run)(void *argument), void *argument)
{
	MemoryContext caller = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	PG_TRY();
	{
		run(argument);
	}
	PG_CATCH();
	{
		if (error_is_passing(geterrcode()))
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		LWLockReleaseAll();
	}
	PG_END_TRY();
	return error;
}

static void
compile(void *argument)
{
	Compiling *compiling = argument;

	compiling->sending->projection = projection_create(compiling->rules, &compiling->shape);
}

static List *
columns_where(Relation relation, const TableRules *rules,
			  bool (*test)(const TableRules *rules, const char *column))
{
	List *names = NIL;

	for (int i = 0; rows_are_partial(rules) && i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		if (!column->attisdropped && test(rules, NameStr(column->attname)))
			names = lappend(names, pstrdup(NameStr(column->attname)));
	}
	return names;
}

/* A key stays at hand for @RANGE.  Other withheld columns are not even read, unless a rule does. */
static List *
unread_columns(Relation relation, SourceTable *name, const TableRules *rules, List *withheld)
{
	int *attributes;
	const WireTable *whole = captured_describe(relation, name, rules, NIL, &attributes);
	List *read = rows_read(rules);
	List *unread = NIL;

	foreach_ptr (char, column, withheld)
	{
		int index = wire_column_index(whole, column);

		if (index >= 0 && !whole->columns[index].key && !whole->columns[index].primary &&
			!text_is_listed(read, column))
			unread = lappend(unread, column);
	}
	return unread;
}

static void
create_projection(Sending *sending, Relation relation, SourceTable *name, const TableRules *rules,
				  List *withheld)
{
	int *attributes;
	WireTable *input = captured_describe(
		relation, name, rules, unread_columns(relation, name, rules, withheld), &attributes);
	Oid *types = palloc(input->ncolumns * sizeof(Oid));

	for (int i = 0; i < input->ncolumns; i++)
		types[i] = getBaseType(TupleDescAttr(RelationGetDescr(relation), attributes[i])->atttypid);
	sending->fault = attempt(compile, &(Compiling){sending,
												   rules,
												   {input, types, GetDatabaseEncoding(),
													PROCESS_EXTRACT, RelationGetDescr(relation)}});
	if (sending->fault != NULL)
		return;
	sending->description = &sending->projection->table;
	sending->encoder = row_encoder_create(relation, input, attributes);
}

Sending *
sending_create(Relation relation, SourceTable *name, const TableRules *rules)
{
	Sending *sending = palloc0(sizeof(Sending));
	List *withheld = columns_where(relation, rules, rows_withhold);
	List *hidden = columns_where(relation, rules, rows_hide);
	int *attributes;

	if (rules->filters != NIL || rules->colmap != NIL || rules->tokens != NIL)
		create_projection(sending, relation, name, rules, withheld);
	if (sending->projection == NULL)
	{
		sending->description = captured_describe(relation, name, rules, hidden, &attributes);
		sending->encoder = row_encoder_create(relation, sending->description, attributes);
	}
	sending->description->has_excepted = hidden != NIL;
	sending->description->withheld = withheld;
	sending->description->actions = rules->actions;
	sending->description->truncate_actions = rules->truncate_actions;
	return sending;
}

static void
fail(const Sending *sending, RowChange *change, int sqlstate, const char *reason)
{
	WireValue *nothing = palloc(sending->description->ncolumns * sizeof(WireValue));

	for (int i = 0; i < sending->description->ncolumns; i++)
		nothing[i] = (WireValue){WIRE_VALUE_UNSENT};
	change->ncolumns = sending->description->ncolumns;
	change->old_row = change->action == ROW_DELETE ? nothing : NULL;
	change->new_row = change->action == ROW_DELETE ? NULL : nothing;
	change->failure = wire_failure(sqlstate, reason);
}

static void
project(void *argument)
{
	Projecting *projecting = argument;

	projecting->passage = passage_project(projecting->projection, projecting->change,
										  projecting->is_new, &projecting->result);
}

static bool
is_about_values(const ErrorData *error)
{
	return error->sqlerrcode != ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
}

/* An old row on which the rules fail did not go out, so an update that mends it is an insert. */
static bool
pass_on(const Sending *sending, RowChange *change)
{
	Projecting projecting = {sending->projection, change};
	const ErrorData *error = change->failure ? NULL : attempt(project, &projecting);

	projecting.is_new = true;
	if (error != NULL && change->action == ROW_UPDATE && is_about_values(error))
		error = attempt(project, &projecting);
	if (error == NULL && change->failure == NULL)
	{
		*change = projecting.result;
		return projecting.passage != PASSAGE_NONE;
	}
	ereport(LOG_SERVER_ONLY, errmsg("ddlgate cannot send a row of table %s: %s",
									relation_label(sending->description->source->name),
									error ? error->message : change->failure));
	fail(sending, change, error ? error->sqlerrcode : ERRCODE_PROGRAM_LIMIT_EXCEEDED,
		 error && !is_about_values(error)
			 ? error->message
			 : "the extract's rules failed on it, and the source's log says why");
	return true;
}

bool
sending_change(const Sending *sending, Relation relation, HeapTuple old_tuple, HeapTuple new_tuple,
			   RowChange *change)
{
	if (sending->fault != NULL)
	{
		fail(sending, change, sending->fault->sqlerrcode, sending->fault->message);
		return true;
	}
	encode_change(sending->encoder, relation, old_tuple, new_tuple, change);
	return sending->projection == NULL || pass_on(sending, change);
}

bool
sending_stored_row(const Sending *sending, Relation relation, HeapTuple row, RowChange *change)
{
	*change = (RowChange){.action = ROW_INSERT};
	if (sending->projection != NULL || sending->fault != NULL)
		return sending_change(sending, relation, NULL, row, change);
	*change = encode_stored_row(sending->encoder, relation, row);
	return true;
}
