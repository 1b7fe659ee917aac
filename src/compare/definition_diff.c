/*
 * definition_diff.c
 *		Finding the definitions in which the two ends differ.
 *
 * Each end prints its objects and their parts as statements.  The source's pass through the rules
 * of both ends, and what comes out must be here.  What only this end has counts if the rules would
 * have let the source drop it, unless it is a column or an index.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"

#include "compare/definition_diff.h"
#include "compare/expectation.h"
#include "compare/object_list.h"
#include "compare/same_statement.h"
#include "util/text.h"

#define OBJECTS_PER_BATCH 100

/* One of the source's objects, as it should be here. */
typedef struct Expected
{
	DefinedObject *object;
	List *expectations; /* one for each item */
	QualifiedName name; /* all NULL if the rules exclude every item */
	DefinedObject *counterpart;
} Expected;

/* Something that only this end has. */
typedef struct Surplus
{
	const DefinedObject *object;
	const DefinedItem *item;
} Surplus;

typedef struct Review
{
	const Comparison *comparison;
	MemoryContext context; /* of the findings */
	List *there;
	List *here;
	List *findings;

	/* Of the batch in hand */
	List *surplus;
	List *undoing; /* for each, the statement that would remove it, with the source's names */
} Review;

static const char *
label_of(QualifiedName name)
{
	return name.schema && name.name ? relation_label(name)
									: quote_identifier(name.schema ? name.schema : name.name);
}

static Finding *
report(Review *review, const char *kind, QualifiedName name, const DefinedItem *item,
	   const char *detail)
{
	bool was_excluded = expectation_was_excluded(
		review->comparison,
		item->is_whole || !item->part[0] ? (name.name ? name.name : name.schema) : item->part);
	MemoryContext caller = MemoryContextSwitchTo(review->context);
	Finding *finding = finding_create(
		was_excluded ? FOUND_UNJUDGED : kind, pstrdup(label_of(name)),
		psprintf("%s%s%s", item->kind, item->part[0] ? " " : "", item->part),
		psprintf("%s%s",
				 was_excluded ? "a statement that names it was excluded for its text\n" : "",
				 detail));

	review->findings = lappend(review->findings, finding);
	MemoryContextSwitchTo(caller);
	return finding;
}

static bool
is_kind(const DefinedItem *item, const char *kind)
{
	return strcmp(item->kind, kind) == 0;
}

static const DefinedItem *
namesake(List *items, const DefinedItem *wanted)
{
	foreach_ptr (const DefinedItem, item, items)
		if (wanted->is_whole ? item->is_whole
							 : is_kind(item, wanted->kind) && strcmp(item->part, wanted->part) == 0)
			return item;
	return NULL;
}

/* A sequence's statements are judged by the table that owns it. */
static QualifiedName
name_here(const DefinedObject *object, const Expectation *expectation)
{
	if (is_kind(linitial(object->items), "sequence") || object->catalog == ExtensionRelationId)
		return expectation->name;
	return expectation->base;
}

static List *
expect(const Review *review, List *objects)
{
	List *statements = NIL;
	List *all = NIL;
	List *answers;
	int next = 0;

	objects_describe_there(review->comparison, objects);
	foreach_ptr (const DefinedObject, object, objects)
		foreach_ptr (const DefinedItem, item, object->items)
			statements = lappend(statements, unconstify(char *, item->statement));
	answers = expectations_of(review->comparison, statements);
	foreach_ptr (DefinedObject, object, objects)
	{
		Expected *expected = palloc0(sizeof(Expected));

		expected->object = object;
		for (int i = 0; i < list_length(object->items); i++)
		{
			Expectation *expectation = list_nth(answers, next++);

			expected->expectations = lappend(expected->expectations, expectation);
			if (expected->name.schema == NULL && expected->name.name == NULL)
				expected->name = name_here(object, expectation);
		}
		if (expected->name.schema || expected->name.name)
			all = lappend(all, expected);
	}
	return all;
}

/* Routines share names.  Mapping may change the types that tell them apart. */
static DefinedObject *
find_counterpart(const Review *review, const Expected *expected)
{
	const DefinedItem *whole = linitial(expected->object->items);
	const char *text = ((const Expectation *) linitial(expected->expectations))->text;

	foreach_ptr (DefinedObject, object,
				 objects_named(review->here, expected->object->catalog, expected->name))
	{
		const DefinedItem *own = linitial(object->items);

		if (strcmp(own->part, whole->part) == 0 ||
			(text && same_statement(text, own->statement, false)))
			return object;
	}
	return NULL;
}

/* The columns that COLMAP reads or fills, and those that it or the extract leaves out. */
static List *
mapped_columns(const Review *review, const Expected *expected)
{
	const Comparison *comparison = review->comparison;
	const TableRules *rules =
		expected->object->catalog == RelationRelationId
			? rules_for_table(comparison->applier->rules,
							  &(SourceTable){comparison->source->database, expected->object->name})
			: NULL;
	List *names = NIL;

	foreach_ptr (const ColumnMap, map, rules ? rules->colmap : NIL)
		names = lappend(list_concat(names, term_columns(map->term)), pstrdup(map->target));
	foreach_ptr (const DefinedItem, item, expected->object->items)
		if (is_kind(item, DEFINED_HIDDEN_COLUMN) ||
			(is_kind(item, "column") && rules && rules->only_mapped))
			names = lappend(names, pstrdup(item->part));
	return names;
}

static bool
alters_are_excluded(const Expected *expected)
{
	foreach_ptr (const DefinedItem, item, expected->object->items)
		if (is_kind(item, "owner"))
			return ((const Expectation *) list_nth(expected->expectations,
												   foreach_current_index(item)))
					   ->text == NULL;
	return false;
}

/* Under another name, a table's parts may have other names too. */
static const DefinedItem *
find_equal(const Expected *expected, List *unmatched, const DefinedItem *item, const char *text)
{
	const DefinedItem *own = namesake(unmatched, item);
	bool any_name = !same_name(expected->name.name, expected->object->name.name);

	if (own && same_statement(text, own->statement, any_name))
		return own;
	foreach_ptr (const DefinedItem, other, is_kind(item, "column") ? NIL : unmatched)
		if (other != own && is_kind(other, item->kind) &&
			same_statement(text, other->statement, any_name))
			return other;
	return NULL;
}

/* Returns what is left unmatched. */
static List *
check_item(Review *review, const Expected *expected, List *unmatched, const DefinedItem *item,
		   const Expectation *expectation)
{
	const DefinedItem *own =
		expectation->text ? find_equal(expected, unmatched, item, expectation->text) : NULL;
	bool is_waived;

	if (own != NULL)
		return list_delete_ptr(unmatched, unconstify(DefinedItem *, own));
	own = namesake(unmatched, item);
	is_waived =
		(is_kind(item, "owner") && OidIsValid(review->comparison->applier->run_as)) ||
		(is_kind(item, "trigger state") && own == NULL) || is_kind(item, DEFINED_HIDDEN_COLUMN) ||
		(item->is_whole ? alters_are_excluded(expected)
						: defined_mentions(item->statement, mapped_columns(review, expected)));
	if (expectation->doubt)
		report(review, FOUND_UNJUDGED, expected->name, item, expectation->doubt);
	else if (expectation->text && !is_waived)
		report(review, FOUND_DEFINITION, expected->name, item,
			   finding_both_sides(expectation->text, own ? own->statement : NULL));
	return list_delete_ptr(unmatched, unconstify(DefinedItem *, own));
}

static void
note_surplus(Review *review, const DefinedObject *object, const DefinedItem *item,
			 QualifiedName on_source)
{
	Surplus *surplus = palloc(sizeof(Surplus));

	*surplus = (Surplus){object, item};
	review->surplus = lappend(review->surplus, surplus);
	review->undoing =
		lappend(review->undoing, TextDatumGetCString(DirectFunctionCall3Coll(
									 replace_text, C_COLLATION_OID, CStringGetTextDatum(item->undo),
									 CStringGetTextDatum(label_of(object->name)),
									 CStringGetTextDatum(label_of(on_source)))));
}

static void
check_parts(Review *review, const Expected *expected)
{
	List *unmatched = list_copy(expected->counterpart->items);
	List *own_columns = mapped_columns(review, expected);

	foreach_ptr (const DefinedItem, item, expected->object->items)
		unmatched = check_item(review, expected, unmatched, item,
							   list_nth(expected->expectations, foreach_current_index(item)));
	foreach_ptr (const DefinedItem, item, unmatched)
	{
		if (!is_kind(item, "column"))
			continue;

		/* Of the columns, only those that need a value have an undo. */
		if (item->undo && !text_is_listed(own_columns, item->part))
			report(review, FOUND_UNJUDGED, expected->name, item,
				   psprintf("the source's rows bring no value for it, and it needs one\n%s",
							finding_both_sides(NULL, item->statement)));
		own_columns = lappend(own_columns, unconstify(char *, item->part));
	}
	foreach_ptr (const DefinedItem, item, unmatched)
		if (item->undo && !defined_mentions(item->statement, own_columns))
			note_surplus(review, expected->counterpart, item, expected->object->name);
}

static void
check_object(Review *review, Expected *expected)
{
	const DefinedItem *whole = linitial(expected->object->items);
	const Expectation *expectation = linitial(expected->expectations);
	Finding *finding;
	MemoryContext caller;

	if ((expected->counterpart = find_counterpart(review, expected)) != NULL)
	{
		expected->object->is_matched = expected->counterpart->is_matched = true;
		check_parts(review, expected);
		return;
	}
	if (expectation->doubt)
		report(review, FOUND_UNJUDGED, expected->name, whole, expectation->doubt);
	if (expectation->text == NULL)
		return;
	finding = report(review, FOUND_DEFINITION, expected->name, whole,
					 finding_both_sides(expectation->text, NULL));
	caller = MemoryContextSwitchTo(review->context);
	if (is_kind(whole, "table") && finding->count > 0)
		finding->tables = list_make1_oid(expected->object->id);
	MemoryContextSwitchTo(caller);
}

static void
report_surplus(Review *review)
{
	const Surplus *reported = NULL;

	foreach_ptr (const Expectation, expectation,
				 expectations_of(review->comparison, review->undoing))
	{
		const Surplus *surplus = list_nth(review->surplus, foreach_current_index(expectation));

		if (expectation->text == NULL || (reported && reported->item == surplus->item) ||
			!same_qualified_name(name_here(surplus->object, expectation), surplus->object->name))
			continue;
		report(review, FOUND_DEFINITION, surplus->object->name, surplus->item,
			   finding_both_sides(NULL, surplus->item->statement));
		reported = surplus;
	}
	review->surplus = review->undoing = NIL;
}

static void
check_expected(Review *review, List *objects)
{
	List *all = expect(review, objects);
	List *candidates = NIL;

	foreach_ptr (const Expected, expected, all)
		candidates = list_concat_unique_ptr(
			candidates, objects_named(review->here, expected->object->catalog, expected->name));
	objects_describe_here(candidates);
	foreach_ptr (Expected, expected, all)
		check_object(review, expected);
}

/* What the source has under a name was judged as the source's. */
static void
suppose_on_source(Review *review, const DefinedObject *object, const char *schema)
{
	QualifiedName name = {schema, object->name.name};

	foreach_ptr (const DefinedObject, there, objects_named(review->there, object->catalog, name))
		if (object->catalog != ProcedureRelationId || !there->is_matched)
			return;
	note_surplus(review, object, linitial(object->items), name);
}

static void
check_unexpected(Review *review, List *objects)
{
	const Comparison *comparison = review->comparison;

	objects_describe_here(objects);
	foreach_ptr (const DefinedObject, object, objects)
	{
		if (((const DefinedItem *) linitial(object->items))->undo == NULL)
			continue;
		suppose_on_source(review, object, object->name.schema);
		foreach_ptr (const DefinedObject, schema, object->name.name ? review->there : NIL)
			if (schema->catalog == NamespaceRelationId &&
				!same_name(schema->name.schema, object->name.schema) &&
				same_name(rules_map_schema(comparison->applier->rules, comparison->source->database,
										   schema->name.schema),
						  object->name.schema))
				suppose_on_source(review, object, schema->name.schema);
	}
}

static void
in_batches(Review *review, List *objects, void (*check)(Review *review, List *objects))
{
	MemoryContext context = AllocSetContextCreate(review->context, "batch", ALLOCSET_DEFAULT_SIZES);

	for (int next = 0; next < list_length(objects);)
	{
		Oid catalog = ((const DefinedObject *) list_nth(objects, next))->catalog;
		List *batch = NIL;

		MemoryContextSwitchTo(context);
		while (next < list_length(objects) && list_length(batch) < OBJECTS_PER_BATCH &&
			   ((const DefinedObject *) list_nth(objects, next))->catalog == catalog)
			batch = lappend(batch, list_nth(objects, next++));
		check(review, batch);
		report_surplus(review);
		comparison_heed(review->comparison);
		MemoryContextSwitchTo(review->context);
		MemoryContextReset(context);
	}
	MemoryContextDelete(context);
}

/* Another replicat may have brought what this one's source lacks, and a table's own column its
 * sequence. */
List *
definitions_report(const Comparison *comparison, List *only)
{
	Review review = {comparison, CurrentMemoryContext, objects_there(comparison), objects_here()};
	List *chosen = NIL;
	List *unexpected = NIL;

	foreach_ptr (DefinedObject, object, review.there)
		if (only == NIL ||
			(object->catalog == RelationRelationId && list_member_oid(only, object->root)))
			chosen = lappend(chosen, object);
	in_batches(&review, chosen, check_expected);
	foreach_ptr (DefinedObject, object,
				 only == NIL && !comparison->has_neighbours ? review.here : NIL)
		if (!object->is_matched && object->root == object->id)
			unexpected = lappend(unexpected, object);
	in_batches(&review, unexpected, check_unexpected);
	return review.findings;
}
