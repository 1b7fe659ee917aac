/*
 * relations.c
 *		Small questions about relations, on either side.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "commands/sequence.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "store/catalog.h"
#include "store/relations.h"

Oid
relation_named(QualifiedName name)
{
	Oid schema = name.schema && name.name ? get_namespace_oid(name.schema, true) : InvalidOid;

	return OidIsValid(schema) ? get_relname_relid(name.name, schema) : InvalidOid;
}

char *
relation_label(QualifiedName name)
{
	return quote_qualified_identifier(name.schema, name.name);
}

char *
quote_always(const char *name)
{
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoChar(&out, '"');
	for (; *name; name++)
	{
		if (*name == '"')
			appendStringInfoChar(&out, '"');
		appendStringInfoChar(&out, *name);
	}
	appendStringInfoChar(&out, '"');
	return out.data;
}

bool
object_is_of_relation(const DdlObject *object)
{
	static const char *const types[] = {"TABLE",	"FOREIGN TABLE", "VIEW",   "MATERIALIZED VIEW",
										"SEQUENCE", "INDEX",		 "COLUMN", "CONSTRAINT",
										"TRIGGER",	"POLICY",		 "RULE"};

	for (size_t i = 0; i < lengthof(types); i++)
		if (strcmp(object->objtype, types[i]) == 0)
			return true;
	return false;
}

bool
relation_same_name(QualifiedName a, QualifiedName b)
{
	return strcmp(a.name, b.name) == 0 && strcmp(a.schema, b.schema) == 0;
}

bool
relation_is_under(const SourceTable *table, QualifiedName name)
{
	ListCell *cell;

	foreach (cell, table->ancestors)
		if (relation_same_name(*(QualifiedName *) lfirst(cell), name))
			return true;
	return relation_same_name(table->name, name);
}

SourceTable *
table_step_up(SourceTable *partition)
{
	partition->name = *(QualifiedName *) linitial(partition->ancestors);
	partition->ancestors = list_copy_tail(partition->ancestors, 1);
	return partition;
}

const char *
relation_user_rows(Oid relid)
{
	const char *id;
	List *rows;

	if (!OidIsValid(getExtensionOfObject(RelationRelationId, relid)))
		return "";
	id = psprintf("%u", relid);
	rows = catalog_query("SELECT extcondition[array_position(extconfig, $1::oid)]"
						 " FROM pg_extension WHERE $1::oid = ANY (extconfig)",
						 1, &id);
	return single_value(rows);
}

/* nextval() overwrites the sequence's one row in place, so it is read under the buffer's lock. */
SequencePosition
sequence_position(Relation sequence)
{
	Buffer buffer = ReadBuffer(sequence, 0);
	Page page = BufferGetPage(buffer);
	HeapTupleData tuple;
	Form_pg_sequence_data data;
	SequencePosition position;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	tuple.t_data = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, FirstOffsetNumber));
	data = (Form_pg_sequence_data) GETSTRUCT(&tuple);
	position = (SequencePosition){data->last_value, data->is_called};
	UnlockReleaseBuffer(buffer);
	return position;
}
