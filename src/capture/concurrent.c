/*
 * concurrent.c
 *		The names in a CONCURRENTLY command, which can change while it waits.
 *
 * Such a command is described in its first transaction and published in its last, and a rename
 * that commits between the two reaches the target first.  DETACH PARTITION and CREATE INDEX are
 * then written again under the new names.  Otherwise the record says which schema was renamed, and
 * the replicat stops.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "capture/concurrent.h"
#include "capture/statement_text.h"
#include "ddl/clauses.h"
#include "ddl/resolved_names.h"
#include "ddl/tokens.h"
#include "publish/session.h"
#include "util/catalog_rows.h"

typedef struct NamedSchema
{
	Oid id;
	const char *name;
} NamedSchema;

/* No object hook fires for this, and the names that the command was given may be out of date. */
static void
find_pending_detach(Frame *frame)
{
	foreach_ptr (HeapTupleData, tuple, catalog_rows(InheritsRelationId, InvalidOid, 0, InvalidOid))
	{
		Form_pg_inherits link = (Form_pg_inherits) GETSTRUCT(tuple);

		if (link->inhdetachpending &&
			TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(tuple->t_data)))
		{
			frame->detach_parent = link->inhparent;
			frame->detach_partition = link->inhrelid;
		}
	}
}

static char *
built_index_definition(const Frame *frame)
{
	const ObjectAddress *index = linitial(frame->created);
	int nest_level = session_write_portably();
	char *definition = pg_get_indexdef_string(index->objectId);

	Assert(index->classId == RelationRelationId);
	AtEOXact_GUC(false, nest_level);
	return definition;
}

void
concurrent_note_objects(Frame *frame)
{
	if (frame->kind == T_AlterTableStmt)
		find_pending_detach(frame);
	else if (frame->kind == T_IndexStmt)
		frame->index_definition = built_index_definition(frame);
}

static const char *
with_current_name(const char *text, const RangeVar *written, Oid relid)
{
	const char *schema = get_namespace_name(get_rel_namespace(relid));
	const char *name = get_rel_name(relid);

	if (strcmp(written->relname, name) == 0 &&
		(written->schemaname ? strcmp(written->schemaname, schema) == 0
							 : RelnameGetRelid(name) == relid))
		return text;
	return text_with_table(text, written, schema, name);
}

static const char *
current_detach(const Frame *frame)
{
	const AlterTableCmd *command = ddl_subcommand(frame->tree, AT_DetachPartition);

	/* The later name is edited first, so that the location of the earlier one still holds. */
	const char *text = with_current_name(frame->text, castNode(PartitionCmd, command->def)->name,
										 frame->detach_partition);

	return with_current_name(text, castNode(AlterTableStmt, frame->tree)->relation,
							 frame->detach_parent);
}

/* The comments before the statement are kept, since rules can test them. */
static const char *
current_index(const Frame *frame)
{
	const char *definition = built_index_definition(frame);
	const char *name = strstr(definition, "INDEX ") + strlen("INDEX ");

	if (strcmp(definition, frame->index_definition) == 0)
		return frame->text;
	return psprintf("%.*s%.*sCONCURRENTLY %s", tokens_scan(frame->text)->items[0].start,
					frame->text, (int) (name - definition), definition, name);
}

const char *
concurrent_current_text(const Frame *frame)
{
	if (OidIsValid(frame->detach_partition))
		return current_detach(frame);
	return frame->index_definition ? current_index(frame) : frame->text;
}

/* PartitionHasPendingDetach() would fail the statement if the detach had just ended. */
static bool
is_pending(Oid partition)
{
	List *links = catalog_rows(InheritsRelationId, InheritsRelidSeqnoIndexId,
							   Anum_pg_inherits_inhrelid, partition);

	return links != NIL &&
		   ((Form_pg_inherits) GETSTRUCT((HeapTuple) linitial(links)))->inhdetachpending;
}

/* The server lists a pending partition if the active snapshot has not seen its detach begin. */
bool
concurrent_reaches_pending(const Frame *frame)
{
	if (frame->kind == T_DropStmt || ddl_subcommand(frame->tree, AT_DetachPartition) ||
		ddl_subcommand(frame->tree, AT_DetachPartitionFinalize))
		return false;
	foreach_ptr (const DdlObject, object, frame->statement->objects)
	{
		Oid relid = object_is_of_relation(object) ? relation_named(object->base) : InvalidOid;

		if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
			continue;
		foreach_oid (member, find_all_inheritors(relid, NoLock, NULL))
			if (member != relid && is_pending(member))
				return true;
	}
	return false;
}

void
concurrent_note_schemas(Frame *frame)
{
	frame->schemas = NIL;
	foreach_ptr (const NameEntry, entry, frame->statement->names->entries)
	{
		NamedSchema *schema = palloc(sizeof(NamedSchema));

		schema->name = entry->schema;
		schema->id = schema->name ? get_namespace_oid(schema->name, true) : InvalidOid;
		if (OidIsValid(schema->id))
			frame->schemas = lappend(frame->schemas, schema);
	}
}

const char *
concurrent_renamed_schema(const Frame *frame)
{
	foreach_ptr (const NamedSchema, schema, frame->schemas)
	{
		if (get_namespace_oid(schema->name, true) != schema->id)
			return schema->name;
	}
	return NULL;
}
