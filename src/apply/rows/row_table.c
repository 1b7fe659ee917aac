/*
 * row_table.c
 *		The source's tables, and where their rows go.
 *
 * A description and its rules are kept for as long as they hold.  The target is not: it is looked
 * up by name whenever it is opened, so a rename or a new table in its place needs no invalidation.
 * A partition that the target lacks goes to the target of its nearest ancestor that it has.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "apply/rows/row_table.h"
#include "project/projection.h"
#include "rules/row_rules.h"
#include "util/catalog_rows.h"

typedef struct DescribedTable
{
	Oid id;
	RowTable *table;
} DescribedTable;

/* The copy is made by writing the description and reading it back, so it misses no field. */
RowTable *
row_table_create(const WireTable *wire, MemoryContext parent)
{
	MemoryContext context = AllocSetContextCreate(parent, "ddlgate table", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	RowTable *table = palloc0(sizeof(RowTable));
	StringInfoData bytes;
	WireReader in;

	initStringInfo(&bytes);
	wire_put_description(&bytes, wire);
	in = wire_reader(&bytes);
	table->wire = table->sent = *wire_get_description(&in);
	pfree(bytes.data);
	table->context = context;
	table->name = relation_label(wire->source->name);
	MemoryContextSwitchTo(caller);
	return table;
}

bool
row_table_matches(const RowTable *table, const WireTable *wire)
{
	StringInfo known = makeStringInfo();
	StringInfo given = makeStringInfo();

	wire_put_description(known, &table->sent);
	wire_put_description(given, wire);
	return known->len == given->len && memcmp(known->data, given->data, known->len) == 0;
}

static DescribedTable *
search(Applier *applier, Oid id, HASHACTION action)
{
	if (applier->tables == NULL)
	{
		HASHCTL control = {
			.keysize = sizeof(Oid), .entrysize = sizeof(DescribedTable), .hcxt = applier->context};

		applier->tables = hash_create("ddlgate described tables", 64, &control,
									  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	}
	return hash_search(applier->tables, &id, action, NULL);
}

void
row_table_remove(Applier *applier, Oid id)
{
	DescribedTable *entry = search(applier, id, HASH_REMOVE);

	Assert(entry == NULL || !row_table_is_bound(applier, entry->table));
	if (entry != NULL)
		MemoryContextDelete(entry->table->context);
}

void
row_table_store(Applier *applier, const WireTable *wire)
{
	RowTable *table = row_table_create(wire, applier->context);

	row_table_remove(applier, table->wire.id);
	search(applier, table->wire.id, HASH_ENTER)->table = table;
}

RowTable *
row_table_find(Applier *applier, Oid id)
{
	DescribedTable *entry = search(applier, id, HASH_FIND);

	if (entry == NULL)
		return NULL;
	if (entry->table->prepared_for == 0 || entry->table->prepared_for == applier->rules_serial)
		return entry->table;

	/* Of what was worked out under other rules, only the description stays. */
	row_table_store(applier, &entry->table->sent);
	return row_table_find(applier, id);
}

static Oid
member_named(Oid extension, const char *name)
{
	foreach_ptr (HeapTupleData, row,
				 catalog_rows(DependRelationId, InvalidOid, Anum_pg_depend_refobjid, extension))
	{
		Form_pg_depend link = (Form_pg_depend) GETSTRUCT(row);

		if (link->deptype == DEPENDENCY_EXTENSION && link->classid == RelationRelationId &&
			same_name(get_rel_name(link->objid), name))
			return link->objid;
	}
	return InvalidOid;
}

QualifiedName
row_table_home(const SourceTable *source, QualifiedName mapped)
{
	Oid relid;

	if (OidIsValid(relation_named(mapped)))
		return mapped;
	relid = relation_named(source->name);
	if (OidIsValid(relid) && OidIsValid(getExtensionOfObject(RelationRelationId, relid)))
		return source->name;
	relid = source->extension != NULL
				? member_named(get_extension_oid(source->extension, true), source->name.name)
				: InvalidOid;
	return OidIsValid(relid) ? ddl_source_table(relid)->name : mapped;
}

List *
row_table_rules(const Applier *applier, const SourceTable *source)
{
	TableRules *rules = rules_for_table(applier->rules, source);
	SourceTable ancestor = *source;
	List *all;

	if (rules == NULL)
		return NIL;
	rules->target = row_table_home(source, rules->target);
	all = list_make1(rules);
	while (ancestor.ancestors != NIL)
	{
		rules = rules_for_table(applier->rules, table_step_up(&ancestor));
		if (rules != NULL)
			all = lappend(all, rules);
	}
	return all;
}

static void
show_column(RowTable *table, int index)
{
	const WireColumn *column = &table->wire.columns[index];
	ShownColumn *shown = &table->shown[table->nshown++];
	Oid parameter;
	bool varlena;

	*shown = (ShownColumn){.column = index};
	if (!column->binary)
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

static void
take_rules(const Applier *applier, RowTable *table, List *rules)
{
	choose_shown_columns(table);
	table->rules = rules;
	if (rules != NIL && rows_are_computed(linitial(rules)))
		table->wire = projection_widen(linitial(rules), &table->sent);
	table->prepared_for = applier->rules_serial;
}

const TableRules *
row_table_prepare(const Applier *applier, RowTable *table)
{
	MemoryContext caller;

	if (table->prepared_for != 0)
		return row_table_line(table);
	caller = MemoryContextSwitchTo(table->context);
	table->further = NIL;
	foreach_ptr (TableRules, rules, rules_further(applier->rules, table->wire.source))
	{
		RowTable *further = row_table_create(&table->sent, table->context);

		further->is_further = true;
		take_rules(applier, further, list_make1(rules));
		table->further = lappend(table->further, further);
	}
	take_rules(applier, table, row_table_rules(applier, table->wire.source));
	MemoryContextSwitchTo(caller);
	return row_table_line(table);
}

Oid
row_table_locate(List *rules, LOCKMODE lock, const TableRules **used)
{
	foreach_ptr (const TableRules, line, rules)
	{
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
	QualifiedName target = ((TableRules *) linitial(table->rules))->target;
	bool ignored = applier->rules->options.ignore_missing_objects;

	if (!OidIsValid(relid) && !(ignored && table->reported_missing))
		ereport(ignored ? WARNING : ERROR,
				(errcode(ERRCODE_UNDEFINED_TABLE),
				 errmsg("target table %s does not exist", relation_label(target)),
				 ignored ? errdetail("Changes to table %s are dropped under IGNOREMISSINGOBJECTS.",
									 table->name)
						 : errhint("Create it, or leave table %s out with MAPEXCLUDE or DDLERROR's "
								   "IGNOREMISSINGOBJECTS.",
								   table->name)));
	table->reported_missing = !OidIsValid(relid);
	return relid;
}
