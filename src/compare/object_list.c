/*
 * object_list.c
 *		The objects of one end, with their definitions.
 */
#include "postgres.h"

#include "compare/object_list.h"
#include "remote/ask.h"
#include "store/catalog.h"

static int
compare_names(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

static int
compare_objects(const DefinedObject *a, const DefinedObject *b)
{
	int order = (a->catalog > b->catalog) - (a->catalog < b->catalog);

	order = order ? order : compare_names(a->name.schema, b->name.schema);
	return order ? order : compare_names(a->name.name, b->name.name);
}

static int
compare_cells(const ListCell *a, const ListCell *b)
{
	return compare_objects(lfirst(a), lfirst(b));
}

static List *
read_objects(List *rows)
{
	List *objects = NIL;

	foreach_ptr (const QueryRow, row, rows)
	{
		DefinedObject *object = palloc(sizeof(DefinedObject));

		*object = (DefinedObject){column_oid(row, "catalog"),
								  column_oid(row, "oid"),
								  column_oid(row, "root"),
								  {column_text(row, "schema"), column_text(row, "name")}};
		objects = lappend(objects, object);
	}
	list_sort(objects, compare_cells);
	return objects;
}

List *
objects_there(const Comparison *comparison)
{
	return read_objects(source_query(comparison->source, defined_objects_query));
}

List *
objects_here(void)
{
	return read_objects(catalog_query(defined_objects_query, 0, NULL));
}

List *
objects_named(List *objects, Oid catalog, QualifiedName name)
{
	DefinedObject wanted = {.catalog = catalog, .name = name};
	List *named = NIL;
	int first = 0;

	for (int end = list_length(objects); first < end;)
	{
		int middle = first + (end - first) / 2;

		if (compare_objects(list_nth(objects, middle), &wanted) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	for (; first < list_length(objects) && compare_objects(list_nth(objects, first), &wanted) == 0;
		 first++)
		named = lappend(named, list_nth(objects, first));
	return named;
}

static void
hand_out(List *objects, List *items)
{
	foreach_ptr (DefinedObject, object, objects)
	{
		object->items = NIL;
		foreach_ptr (DefinedItem, item, items)
			if (item->object == object->id)
				object->items = lappend(object->items, item);
		if (object->items == NIL)
			elog(ERROR, "object %u has no definition", object->id);
	}
}

void
objects_describe_there(const Comparison *comparison, List *objects)
{
	StringInfo ids = makeStringInfo();
	List *items = NIL;

	foreach_ptr (const DefinedObject, object, objects)
		wire_put_number(ids, object->id);
	foreach_ptr (WireReader, answer,
				 ask_source(comparison->source, "source_definitions",
							comparison->applier->link.replicat->extract,
							psprintf("%u, %s", ((const DefinedObject *) linitial(objects))->catalog,
									 ask_bytes(ids))))
		items = lappend(items, wire_get_defined_item(answer));
	hand_out(objects, items);
}

void
objects_describe_here(List *objects)
{
	List *ids = NIL;

	foreach_ptr (const DefinedObject, object, objects)
		ids = lappend_oid(ids, object->id);
	if (objects != NIL)
		hand_out(objects, defined_items(((const DefinedObject *) linitial(objects))->catalog, ids));
}
