/*
 * row_table.c
 *		The source's tables, and where their rows go.
 *
 * A description and its rules are kept for as long as they hold.  The target is not: it is looked
 * up by name whenever it is opened, so a rename or a new table in its place needs no invalidation.
 * A partition that the target lacks goes to the target of its nearest ancestor that it has.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/transam.h"
#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "apply/rows/row_table.h"
#include "store/catalog.h"

typedef struct DescribedTable
{
	Oid id;
	RowTable *table;
} DescribedTable;

static HTAB *described = NULL;

static QualifiedName
copy_name(const QualifiedName *name)
{
	return (QualifiedName){pstrdup(name->schema), pstrdup(name->name)};
}

static SourceTable *
copy_source(const SourceTable *source)
{
	SourceTable *copy = palloc0(sizeof(SourceTable));
	ListCell *cell;

	copy->database = pstrdup(source->database);
	copy->name = copy_name(&source->name);
	foreach (cell, source->ancestors)
	{
		QualifiedName *ancestor = palloc(sizeof(QualifiedName));

		*ancestor = copy_name(lfirst(cell));
		copy->ancestors = lappend(copy->ancestors, ancestor);
	}
	return copy;
}

RowTable *
row_table_create(const WireTable *wire, MemoryContext parent)
{
	MemoryContext context = AllocSetContextCreate(parent, "ddlgate table", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	RowTable *table = palloc0(sizeof(RowTable));

	table->context = context;
	table->wire = *wire;
	table->wire.source = copy_source(wire->source);
	table->wire.columns = palloc(wire->ncolumns * sizeof(WireColumn));
	for (int i = 0; i < wire->ncolumns; i++)
	{
		table->wire.columns[i] = wire->columns[i];
		table->wire.columns[i].name = pstrdup(wire->columns[i].name);
	}
	table->name = quote_qualified_identifier(wire->source->name.schema, wire->source->name.name);
	MemoryContextSwitchTo(caller);
	return table;
}

static bool
same_source(const SourceTable *a, const SourceTable *b)
{
	ListCell *a_cell;
	ListCell *b_cell;

	if (!same_qualified_name(a->name, b->name) || strcmp(a->database, b->database) != 0 ||
		list_length(a->ancestors) != list_length(b->ancestors))
		return false;
	forboth (a_cell, a->ancestors, b_cell, b->ancestors)
	{
		if (!same_qualified_name(*(QualifiedName *) lfirst(a_cell),
								 *(QualifiedName *) lfirst(b_cell)))
			return false;
	}
	return true;
}

static bool
same_column(const WireColumn *a, const WireColumn *b)
{
	return strcmp(a->name, b->name) == 0 && a->type == b->type && a->typmod == b->typmod &&
		   a->binary == b->binary && a->key == b->key && a->generated == b->generated;
}

bool
row_table_matches(const RowTable *table, const WireTable *wire)
{
	const WireTable *known = &table->wire;

	if (known->ncolumns != wire->ncolumns || known->full_identity != wire->full_identity ||
		known->has_excepted != wire->has_excepted || !same_source(known->source, wire->source))
		return false;
	for (int i = 0; i < wire->ncolumns; i++)
	{
		if (!same_column(&known->columns[i], &wire->columns[i]))
			return false;
	}
	return true;
}

static HTAB *
described_tables(void)
{
	if (described == NULL)
	{
		HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(DescribedTable)};

		described = hash_create("ddlgate described tables", 64, &control, HASH_ELEM | HASH_BLOBS);
	}
	return described;
}

RowTable *
row_table_find(Oid id)
{
	DescribedTable *entry = hash_search(described_tables(), &id, HASH_FIND, NULL);

	return entry != NULL ? entry->table : NULL;
}

void
row_table_store(const WireTable *wire)
{
	RowTable *table = row_table_create(wire, TopMemoryContext);
	DescribedTable *entry;

	row_table_remove(wire->id);
	entry = hash_search(described_tables(), &wire->id, HASH_ENTER, NULL);
	entry->table = table;
}

void
row_table_remove(Oid id)
{
	DescribedTable *entry = hash_search(described_tables(), &id, HASH_REMOVE, NULL);

	if (entry != NULL)
		MemoryContextDelete(entry->table->context);
}

void
row_table_forget_rules(void)
{
	HASH_SEQ_STATUS scan;
	DescribedTable *entry;

	hash_seq_init(&scan, described_tables());
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		RowTable *stale = entry->table;

		entry->table = row_table_create(&stale->wire, TopMemoryContext);
		MemoryContextDelete(stale->context);
	}
}

List *
row_table_rules(const Applier *applier, const SourceTable *source)
{
	TableRules *rules = rules_for_table(applier->rules, source);
	SourceTable ancestor = *source;
	List *all;

	if (rules == NULL)
		return NIL;
	all = list_make1(rules);
	while (ancestor.ancestors != NIL)
	{
		ancestor.name = *(QualifiedName *) linitial(ancestor.ancestors);
		ancestor.ancestors = list_copy_tail(ancestor.ancestors, 1);
		rules = rules_for_table(applier->rules, &ancestor);
		if (rules != NULL)
			all = lappend(all, rules);
	}
	return all;
}

/* The stream is untrusted, and a receive function is handed its bytes. */
static void
check_binary_type(const RowTable *table, const WireColumn *column)
{
	if (column->type >= FirstGenbkiObjectId || get_typtype(column->type) != TYPTYPE_BASE)
		ereport(ERROR, (errcode(ERRCODE_PROTOCOL_VIOLATION),
						errmsg("column \"%s\" of table %s cannot be sent in binary as type %u",
							   column->name, table->name, column->type)));
}

static void
show_column(RowTable *table, int index)
{
	const WireColumn *column = &table->wire.columns[index];
	ShownColumn *shown = &table->shown[table->nshown++];
	Oid parameter;
	bool varlena;

	*shown = (ShownColumn){.column = index};
	if (!column->binary || type_is_array(column->type))
		return;
	getTypeBinaryInputInfo(column->type, &shown->receive, &parameter);
	getTypeOutputInfo(column->type, &shown->output, &varlena);
}

/* Its key names a row; failing that, its first columns do. */
static void
choose_shown_columns(RowTable *table)
{
	bool has_key = false;

	for (int i = 0; i < table->wire.ncolumns; i++)
		has_key |= table->wire.columns[i].key;
	table->nshown = 0;
	for (int i = 0; i < table->wire.ncolumns && table->nshown < ROW_SHOWN_COLUMNS; i++)
	{
		if (!has_key || table->wire.columns[i].key)
			show_column(table, i);
	}
}

const TableRules *
row_table_prepare(const Applier *applier, RowTable *table)
{
	if (!table->prepared)
	{
		MemoryContext caller = MemoryContextSwitchTo(table->context);

		for (int i = 0; i < table->wire.ncolumns; i++)
		{
			if (table->wire.columns[i].binary)
				check_binary_type(table, &table->wire.columns[i]);
		}
		choose_shown_columns(table);
		table->rules = row_table_rules(applier, table->wire.source);
		table->prepared = true;
		MemoryContextSwitchTo(caller);
	}
	return table->rules != NIL ? linitial(table->rules) : NULL;
}

Oid
row_table_locate(List *rules, LOCKMODE lock, const TableRules **used)
{
	ListCell *cell;

	foreach (cell, rules)
	{
		const TableRules *line = lfirst(cell);
		RangeVar *name = makeRangeVar(pstrdup(line->target.schema), pstrdup(line->target.name), -1);
		Oid relid = RangeVarGetRelid(name, lock, true);

		if (OidIsValid(relid))
		{
			*used = line;
			return relid;
		}
	}
	return InvalidOid;
}

Oid
row_table_require_target(const Applier *applier, RowTable *table, LOCKMODE lock,
						 const TableRules **used)
{
	Oid relid = row_table_locate(table->rules, lock, used);
	const QualifiedName *target = &((TableRules *) linitial(table->rules))->target;
	bool ignored = applier->rules->options.ignore_missing_objects;

	if (!OidIsValid(relid) && !(ignored && table->reported_missing))
		ereport(ignored ? WARNING : ERROR,
				(errcode(ERRCODE_UNDEFINED_TABLE),
				 errmsg("target table %s does not exist",
						quote_qualified_identifier(target->schema, target->name)),
				 ignored ? errdetail("Changes to table %s are dropped under IGNOREMISSINGOBJECTS.",
									 table->name)
						 : errhint("Create it, or leave table %s out with MAPEXCLUDE or DDLERROR's "
								   "IGNOREMISSINGOBJECTS.",
								   table->name)));
	table->reported_missing = !OidIsValid(relid);
	return relid;
}

static bool
is_reserved(Relation relation)
{
	Oid schema = RelationGetNamespace(relation);

	return RelationGetRelid(relation) < FirstNormalObjectId || IsSystemRelation(relation) ||
		   IsCatalogNamespace(schema) || relation->rd_rel->relpersistence == RELPERSISTENCE_TEMP ||
		   schema == catalog_schema();
}

Relation
row_table_open_target(Oid relid)
{
	Relation relation = relation_open(relid, NoLock);
	char kind = relation->rd_rel->relkind;

	if (is_reserved(relation))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("rows cannot be applied to %s", row_relation_name(relation)),
						errdetail("System catalogs, temporary tables and ddlgate's own tables are "
								  "never targets."),
						errhint("Change the MAP that leads there.")));
	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("rows cannot be applied to %s", row_relation_name(relation)),
						errdetail_relkind_not_supported(kind),
						errhint("Put a table in its place, or change the MAP that leads there.")));
	return relation;
}

char *
row_relation_name(Relation relation)
{
	return quote_qualified_identifier(get_namespace_name(RelationGetNamespace(relation)),
									  RelationGetRelationName(relation));
}
