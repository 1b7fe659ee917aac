/*
 * row_rights.c
 *		Holding run_as to its own privileges and row security policies.
 *
 * Writing to storage directly checks neither.  Privileges are checked here, once for each open
 * table.  Policies may be any query, so a table that has them for run_as is changed by SQL: slow,
 * but the server is the judge.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "apply/heap/row_role.h"
#include "apply/heap/row_write.h"
#include "apply/rows/row_rights.h"
#include "util/compat.h"

typedef struct Statement
{
	StringInfoData text;
	int count;
	Oid *types;
	Datum *values;
	char *nulls;
} Statement;

static bool
has_right_on_columns(Oid role, Relation relation, List *pairs, AclMode right)
{
	if ((right & ACL_ALL_RIGHTS_COLUMN) == 0 || pairs == NIL)
		return false;
	foreach_ptr (ColumnPair, pair, pairs)
	{
		if (pg_attribute_aclcheck(RelationGetRelid(relation), pair->column, role, right) !=
			ACLCHECK_OK)
			return false;
	}
	return true;
}

static const char *
right_name(AclMode right)
{
	switch (right)
	{
		case ACL_SELECT:
			return "SELECT";
		case ACL_INSERT:
			return "INSERT";
		case ACL_UPDATE:
			return "UPDATE";
		case ACL_DELETE:
			return "DELETE";
		default:
			return "TRUNCATE";
	}
}

void
row_require_right(const Applier *applier, Relation relation, List *pairs, AclMode right)
{
	Oid role = applier->run_as;
	Oid schema = RelationGetNamespace(relation);

	if (!OidIsValid(role))
		return;
	if (compat_schema_aclcheck(schema, role, ACL_USAGE) != ACLCHECK_OK)
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied for schema %s", get_namespace_name(schema)),
						errhint("Grant USAGE on it to role \"%s\", the replicat's run_as.",
								GetUserNameFromId(role, false))));
	if (pg_class_aclcheck(RelationGetRelid(relation), role, right) != ACLCHECK_OK &&
		!has_right_on_columns(role, relation, pairs, right))
		ereport(ERROR,
				(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				 errmsg("permission denied for table %s", RelationGetRelationName(relation)),
				 errhint("Grant %s on %s to role \"%s\", the replicat's run_as.", right_name(right),
						 row_relation_name(relation), GetUserNameFromId(role, false))));
}

void
row_require_right_once(RowBinding *binding, AclMode right)
{
	if (binding->rights & right)
		return;
	row_require_right(binding->applier, binding->tree->root->target->relation, binding->pairs,
					  right);
	binding->rights |= right;
}

static Statement
begin_statement(const RowBinding *binding, const char *verb)
{
	const RowTarget *root = binding->tree->root->target;
	int most = root->columns->natts + 2;
	Statement statement = {.types = palloc(most * sizeof(Oid)),
						   .values = palloc(most * sizeof(Datum)),
						   .nulls = palloc(most)};

	initStringInfo(&statement.text);
	appendStringInfo(&statement.text, "%s %s", verb, row_relation_name(root->relation));
	return statement;
}

/* Returns its number. */
static int
add_parameter(Statement *statement, Oid type, Datum value, bool isnull)
{
	statement->types[statement->count] = type;
	statement->values[statement->count] = value;
	statement->nulls[statement->count] = isnull ? 'n' : ' ';
	return ++statement->count;
}

static int
add_column(Statement *statement, const TupleTableSlot *row, int index)
{
	return add_parameter(statement, TupleDescAttr(row->tts_tupleDescriptor, index)->atttypid,
						 row->tts_values[index], row->tts_isnull[index]);
}

static uint64
execute(const RowBinding *binding, const Statement *statement)
{
	uint64 processed;
	int result;

	row_settle(binding->applier);
	row_role_enter(binding->applier, binding->tree->root->target->role);
	SPI_connect();
	result = SPI_execute_with_args(statement->text.data, statement->count, statement->types,
								   statement->values, statement->nulls, false, 0);
	if (result < 0)
		elog(ERROR, "could not apply a row: %s", SPI_result_code_string(result));
	processed = SPI_processed;
	SPI_finish();
	return processed;
}

static void
execute_on_row(const RowBinding *binding, Statement *statement, const RowRoute *holder,
			   TupleTableSlot *stored)
{
	const RowTarget *root = binding->tree->root->target;
	int table = add_parameter(statement, OIDOID,
							  ObjectIdGetDatum(RelationGetRelid(holder->target->relation)), false);
	int tid = add_parameter(statement, TIDOID, PointerGetDatum(&stored->tts_tid), false);

	appendStringInfo(
		&statement->text,
		" WHERE tableoid OPERATOR(pg_catalog.=) $%d AND ctid OPERATOR(pg_catalog.=) $%d", table,
		tid);
	if (execute(binding, statement) == 0)
		ereport(ERROR,
				(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				 errmsg("row-level security of table %s keeps the row from role \"%s\"",
						row_relation_name(root->relation), GetUserNameFromId(root->role, false)),
				 errhint("Give that role a policy for it, or BYPASSRLS.")));
}

static bool
is_settable(const TupleTableSlot *row, int index)
{
	Form_pg_attribute attribute = TupleDescAttr(row->tts_tupleDescriptor, index);

	return !attribute->attisdropped && !attribute->attgenerated;
}

static const char *
column_name(const TupleTableSlot *row, int index)
{
	return quote_identifier(NameStr(TupleDescAttr(row->tts_tupleDescriptor, index)->attname));
}

void
row_insert_by_sql(RowBinding *binding, const TupleTableSlot *row)
{
	Statement statement = begin_statement(binding, "INSERT INTO");
	StringInfoData values;

	initStringInfo(&values);
	for (int i = 0; i < row->tts_tupleDescriptor->natts; i++)
	{
		const char *before = statement.count > 0 ? ", " : " (";

		if (!is_settable(row, i))
			continue;
		appendStringInfo(&statement.text, "%s%s", before, column_name(row, i));
		appendStringInfo(&values, "%s$%d", before, add_column(&statement, row, i));
	}
	if (statement.count > 0)
		appendStringInfo(&statement.text, ") OVERRIDING SYSTEM VALUE VALUES%s)", values.data);
	else
		appendStringInfoString(&statement.text, " DEFAULT VALUES");
	execute(binding, &statement);
}

static bool
differs(const TupleTableSlot *a, const TupleTableSlot *b, int index)
{
	Form_pg_attribute attribute = TupleDescAttr(a->tts_tupleDescriptor, index);

	if (a->tts_isnull[index] || b->tts_isnull[index])
		return a->tts_isnull[index] != b->tts_isnull[index];
	return !datum_image_eq(a->tts_values[index], b->tts_values[index], attribute->attbyval,
						   attribute->attlen);
}

/* Only what changes is set, since SQL may not set an identity column even to its own value. */
void
row_update_by_sql(RowBinding *binding, const RowRoute *holder, TupleTableSlot *stored,
				  const TupleTableSlot *row)
{
	Statement statement = begin_statement(binding, "UPDATE");
	TupleTableSlot *old = MakeSingleTupleTableSlot(row->tts_tupleDescriptor, &TTSOpsVirtual);

	row_copy_as_root(holder, stored, old);
	for (int i = 0; i < row->tts_tupleDescriptor->natts; i++)
	{
		const char *before = statement.count > 0 ? ", " : " SET ";

		if (is_settable(row, i) && differs(old, row, i))
			appendStringInfo(&statement.text, "%s%s = $%d", before, column_name(row, i),
							 add_column(&statement, row, i));
	}
	if (statement.count > 0)
		execute_on_row(binding, &statement, holder, stored);
}

void
row_delete_by_sql(RowBinding *binding, const RowRoute *holder, TupleTableSlot *stored)
{
	Statement statement = begin_statement(binding, "DELETE FROM");

	execute_on_row(binding, &statement, holder, stored);
}
