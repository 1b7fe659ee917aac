/*
 * left_out.c
 *		Whether an object is one that the target was not given, under PRUNEDEPENDENCIES.
 *
 * Nothing is remembered: the answer follows from the rules and from pg_depend.  A table or view is
 * left out unless the rules take it.  A function, type or sequence is left out only if a rule
 * excludes it, since one that no rule mentions may well have been made on the target by hand.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_index.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "rewrite/rewriteSupport.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "ddl/lookup.h"
#include "ddl/tokens.h"
#include "mapping/judge.h"
#include "protect/left_out.h"
#include "protect/protection.h"
#include "util/catalog_rows.h"

typedef struct Search
{
	const RuleSet *extract;
	ObjectAddresses *seen;
} Search;

static const char *search_object(Search *search, ObjectAddress object);

/* As its creation would be judged, but with no text to search.  NULL if it cannot be named so. */
static const ObjectVerdict *
judge_creation(const RuleSet *extract, const ObjectAddress *object)
{
	const char *identity = getObjectIdentity(object, true);
	const char *text =
		identity ? psprintf("DROP %s %s", getObjectTypeDescription(object, true), identity) : NULL;
	Node *tree = text ? ddl_try_parse(text) : NULL;
	DdlStatement *statement;

	if (tree == NULL)
		return NULL;
	statement = ddl_describe(text, tree);
	statement->text = "";
	((DdlObject *) linitial(statement->objects))->optype = "CREATE";
	return linitial(rules_filter(extract, statement)->objects);
}

static const char *
reason_in_rules(const RuleSet *extract, const ObjectAddress *object, bool needs_inclusion)
{
	const ObjectVerdict *judged = judge_creation(extract, object);

	if (judged == NULL || judged->included || judged->source->locality != DDL_TRAVELS)
		return NULL;
	if (strncmp(judged->rule, "EXCLUDE", strlen("EXCLUDE")) == 0 ||
		(needs_inclusion && judged->scope != SCOPE_MAPPED) ||
		(judged->source->base.schema &&
		 rules_exclude(extract, &(SourceTable){get_database_name(MyDatabaseId),
											   judged->source->base, judged->source->ancestors})))
		return psprintf("%s %s is left out", getObjectTypeDescription(object, false),
						getObjectIdentity(object, false));
	return NULL;
}

const char *
left_out_rows(const TableRules *rules, QualifiedName table)
{
	if (rules != NULL && rules->inserts && rules->filters == NIL)
		return NULL;
	return psprintf("%s rows of table %s are left out", rules && rules->inserts ? "some" : "the",
					relation_label(table));
}

static const char *
reason_in_column(const RuleSet *extract, Oid relid, AttrNumber number)
{
	const TableRules *rules = extract->options.protects ? protection_of(extract, relid) : NULL;
	const char *name = rules ? get_attname(relid, number, true) : NULL;

	return name && rows_hide(rules, name) ? psprintf("column \"%s\" is withheld or masked", name)
										  : NULL;
}

/* With constrains, the object also needs the very values of its columns. */
static const char *
search_dependencies(Search *search, ObjectAddress object, bool constrains)
{
	const char *reason = NULL;

	foreach_ptr (HeapTupleData, row, dependencies_of(object.classId, object.objectId))
	{
		Form_pg_depend link = (Form_pg_depend) GETSTRUCT(row);

		if (constrains && link->refclassid == RelationRelationId && link->refobjsubid > 0)
			reason =
				reason_in_column(search->extract, link->refobjid, (AttrNumber) link->refobjsubid);
		if (reason == NULL)
			reason = search_object(search, (ObjectAddress){link->refclassid, link->refobjid});
		if (reason != NULL)
			break;
	}
	return reason;
}

static bool
is_unique_index(Oid relid)
{
	HeapTuple row = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(relid));

	return row && (((Form_pg_index) GETSTRUCT(row))->indisunique ||
				   ((Form_pg_index) GETSTRUCT(row))->indisexclusion);
}

/* A table whose rows travel is there, whatever its parts need. */
static const char *
search_relation(Search *search, ObjectAddress object)
{
	const RuleSet *extract = search->extract;
	char kind = get_rel_relkind(object.objectId);
	bool is_view = kind == RELKIND_VIEW || kind == RELKIND_MATVIEW;
	Oid table;
	int32 column;
	bool is_identity = kind == RELKIND_SEQUENCE &&
					   sequenceIsOwned(object.objectId, DEPENDENCY_INTERNAL, &table, &column);
	const char *reason;

	if (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE ||
		kind == RELKIND_FOREIGN_TABLE)
		return rules_for_table(extract, ddl_source_table(object.objectId))
				   ? NULL
				   : reason_in_rules(extract, &object, true);
	if ((reason = reason_in_rules(extract, &object, is_view)) != NULL)
		return reason;
	if (is_view)
		ObjectAddressSet(object, RewriteRelationId,
						 get_rewrite_oid(object.objectId, ViewSelectRuleName, true));
	return search_dependencies(search, object, is_unique_index(object.objectId) || is_identity);
}

static const char *
search_constraint(Search *search, ObjectAddress object)
{
	HeapTuple row = SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(object.objectId));
	Oid referenced = row ? ((Form_pg_constraint) GETSTRUCT(row))->confrelid : InvalidOid;
	const char *reason = OidIsValid(referenced)
							 ? left_out_rows(protection_of(search->extract, referenced),
											 ddl_source_table(referenced)->name)
							 : NULL;

	return reason ? reason : search_dependencies(search, object, true);
}

static const char *
search_object(Search *search, ObjectAddress object)
{
	const char *reason;

	check_stack_depth();
	if (object.objectId < FirstNormalObjectId || object_address_present(&object, search->seen) ||
		OidIsValid(getExtensionOfObject(object.classId, object.objectId)))
		return NULL;
	add_exact_object_address(&object, search->seen);
	switch (object.classId)
	{
		case RelationRelationId:
			return search_relation(search, object);
		case ConstraintRelationId:
			return search_constraint(search, object);
		case TypeRelationId:
			reason = OidIsValid(get_element_type(object.objectId))
						 ? NULL
						 : reason_in_rules(search->extract, &object, false);
			break;
		case PolicyRelationId:
		case ProcedureRelationId:
		case RewriteRelationId:
		case TriggerRelationId:
			reason = reason_in_rules(search->extract, &object, false);
			break;
		default:
			return NULL;
	}
	return reason ? reason : search_dependencies(search, object, false);
}

const char *
left_out_object(const RuleSet *extract, Oid catalog, Oid id)
{
	return search_object(&(Search){extract, new_object_addresses()}, (ObjectAddress){catalog, id});
}

Oid
left_out_relation(const NameSlot *slot)
{
	return slot->entry && slot->entry->schema
			   ? get_relname_relid(slot->name, lookup_schema(slot->entry->schema))
			   : InvalidOid;
}

static ObjectAddress
address_of(const ResolvedNames *names, const NameSlot *slot)
{
	static const Oid catalogs[NAME_KINDS] = {[NAME_RELATION] = RelationRelationId,
											 [NAME_INDEX] = RelationRelationId,
											 [NAME_TYPE] = TypeRelationId,
											 [NAME_FUNCTION] = ProcedureRelationId,
											 [NAME_TRIGGER] = TriggerRelationId,
											 [NAME_POLICY] = PolicyRelationId,
											 [NAME_CONSTRAINT] = ConstraintRelationId,
											 [NAME_RULE] = RewriteRelationId};
	ObjectAddress object = {catalogs[slot->kind]};
	List *path = list_make1_oid(PG_CATALOG_NAMESPACE);
	Oid schema;

	if (!OidIsValid(object.classId) || slot->creates || slot->role >= ROLE_NEW_NAME ||
		slot->entry == NULL || slot->entry->missing || slot->entry->schema == NULL)
		return object;
	schema = lookup_schema(slot->entry->schema);
	foreach_ptr (const char, name, names->search_path)
		path = lappend_oid(path, lookup_schema(name));
	if (object.classId == RelationRelationId)
		object.objectId = left_out_relation(slot);
	else if (KIND_IS_MEMBER(slot->kind))
		object.objectId =
			lookup_member(slot->kind, slot->owner->kind,
						  lookup_object(slot->owner, schema, slot->owner->name, NIL), slot->name);
	else
		object.objectId = lookup_object(slot, schema, slot->name, path);
	return object;
}

const char *
left_out_names(const RuleSet *extract, const ResolvedNames *names, const Outline *outline,
			   int first, int end)
{
	Search search = {extract, new_object_addresses()};
	Outline part = {.slots = list_truncate(list_copy_tail(outline->slots, first), end - first)};
	const char *reason = NULL;

	foreach_ptr (const NameSlot, slot, outline_names(&part))
		reason = reason ? reason : search_object(&search, address_of(names, slot));
	return reason;
}
