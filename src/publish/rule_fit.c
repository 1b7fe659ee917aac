/*
 * rule_fit.c
 *		Whether an extract's rules fit the tables that are there.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "params/params.h"
#include "protect/amend.h"
#include "publish/captured.h"
#include "publish/rule_fit.h"
#include "publish/sending.h"
#include "rules/compiled.h"
#include "rules/row_rules.h"
#include "store/catalog.h"
#include "util/qualified_name.h"
#include "util/subtransaction.h"
#include "util/text.h"
#include "util/value_text.h"

#define MOST_WARNINGS 10
#define KEYED_HASH_LENGTH 32
#define KEYED_NUMBER_LENGTH 19

typedef struct Trial
{
	const NameLine *line;
	Oid relid;
	const ErrorData **fault;
} Trial;

/* What a line has met so far. */
typedef struct LineUse
{
	const NameLine *line;
	const char *first_table;
	List *unseen; /* of char *: the columns that it names, and no table has */
} LineUse;

static void
try_line(const void *argument)
{
	const Trial *trial = argument;
	Relation table = RelationIdGetRelation(trial->relid);

	(void) value_text_pin();
	if (table == NULL)
		return;
	*trial->fault =
		sending_create(table, ddl_source_table(trial->relid), &trial->line->rows)->fault;
	RelationClose(table);
}

static List *
add_misfit(List *misfits, const NameLine *line, const char *table, int sqlstate,
		   const char *problem)
{
	Misfit *misfit = palloc(sizeof(Misfit));

	*misfit = (Misfit){table, problem, line->place, sqlstate};
	return lappend(misfits, misfit);
}

static List *
named_columns(const TableRules *rows)
{
	List *names = NIL;

	foreach_ptr (
		char, name,
		list_concat(list_concat(list_concat(rows_read(rows), rows->colsexcept), rows->cols),
					rows->keycols))
		if (!text_is_listed(names, name))
			names = lappend(names, name);
	foreach_ptr (const ColumnMap, map, rows->colmap)
		if (!text_is_listed(names, map->target))
			names = lappend(names, pstrdup(map->target));
	return names;
}

static LineUse *
use_of(List **uses, const NameLine *line, const char *table)
{
	LineUse *use;

	foreach_ptr (LineUse, known, *uses)
		if (known->line == line)
			return known;
	use = palloc(sizeof(LineUse));
	*use = (LineUse){line, table, named_columns(&line->rows)};
	*uses = lappend(*uses, use);
	return use;
}

static bool
holds_mask(Oid relid, const ColumnMap *map)
{
	AttrNumber column = get_attnum(relid, map->target);
	Oid type;
	int32 typmod;
	Oid collation;

	if (column <= 0)
		return true;
	get_atttypetypmodcoll(relid, column, &type, &typmod, &collation);
	type = getBaseTypeAndTypmod(type, &typmod);
	if (term_is(map->term, TERM_CALL, "KEYEDNUMBER"))
		return type != INT2OID && type != INT4OID &&
			   (typmod < 0 || TypeCategory(type) != TYPCATEGORY_STRING ||
				typmod - VARHDRSZ >= KEYED_NUMBER_LENGTH);
	return !term_is(map->term, TERM_CALL, "KEYEDHASH") || type == UUIDOID || type == BYTEAOID ||
		   (TypeCategory(type) == TYPCATEGORY_STRING &&
			(typmod < 0 || typmod - VARHDRSZ >= KEYED_HASH_LENGTH));
}

static List *
add_unfit_masks(List *misfits, const NameLine *line, Oid relid, const char *table)
{
	foreach_ptr (const ColumnMap, map, line->rows.colmap)
		if (!holds_mask(relid, map))
			misfits = add_misfit(
				misfits, line, table, ERRCODE_WARNING,
				psprintf("the result of @%s does not fit the type of column \"%s\" of table %s",
						 map->term->text, map->target, table));
	return misfits;
}

/* A line that names the table is taken to be a deliberate exception. */
static List *
add_overruled(List *misfits, const RuleSet *extract, const NameLine *line, QualifiedName name)
{
	foreach_ptr (const NameLine, other,
				 pattern_is_exact(&line->source) ? NIL : extract->compiled->protecting_wildcards)
		if (other != line && !rows_are_partial(&line->rows) &&
			pattern_matches(&other->source, extract->compiled->database, name))
			misfits = add_misfit(misfits, other, relation_label(name), ERRCODE_WARNING,
								 psprintf("table %s is sent whole, since this line comes first: %s",
										  relation_label(name), line->text));
	return misfits;
}

static List *
add_absent(List *misfits, const RuleSet *extract)
{
	foreach_ptr (const NameLine, line, extract->compiled->lines)
	{
		QualifiedName name;

		if (!rows_are_partial(&line->rows) || !pattern_is_exact(&line->source))
			continue;
		name = (QualifiedName){glob_literals(line->source.schema).text,
							   glob_literals(line->source.object).text};
		if (!OidIsValid(relation_named(name)) &&
			!amend_is_former(extract->process, relation_label(name)))
			misfits = add_misfit(
				misfits, line, relation_label(name), ERRCODE_WARNING,
				psprintf("a rule protects table %s, which does not exist", relation_label(name)));
	}
	return misfits;
}

/* A wildcard's line may name a column that only some of its tables have. */
List *
rules_misfits(const RuleSet *extract)
{
	List *misfits = NIL;
	List *uses = NIL;

	foreach_ptr (
		const QueryRow, row,
		catalog_query(
			"SELECT c.oid, nspname, relname FROM pg_class c"
			" JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p') AND c.oid >= 16384"
			" AND relpersistence <> 't' ORDER BY relispartition, 2, 3",
			0, NULL))
	{
		Oid relid = column_oid(row, "oid");
		QualifiedName name = {column_text(row, "nspname"), column_text(row, "relname")};
		const NameLine *line =
			rules_line_for(extract, &(SourceTable){extract->compiled->database, name});
		const ErrorData *fault = NULL;
		LineUse *use;

		if (line != NULL && table_can_be_copied(relid) && !get_rel_relispartition(relid))
			misfits = add_overruled(misfits, extract, line, name);
		if (line == NULL ||
			!(rows_are_partial(&line->rows) || line->rows.keycols || line->rows.tokens) ||
			!table_can_be_copied(relid) || rules_line_for(extract, ddl_source_table(relid)) != line)
			continue;
		use = use_of(&uses, line, relation_label(name));
		misfits = add_unfit_masks(misfits, line, relid, relation_label(name));
		foreach_ptr (const char, column, use->unseen)
			if (get_attnum(relid, column) > 0)
				use->unseen = foreach_delete_current(use->unseen, column);
		if (line->rows.filters != NIL || line->rows.colmap != NIL || line->rows.tokens != NIL)
			(void) subtransaction_look(try_line, &(Trial){line, relid, &fault});
		if (fault != NULL)
			misfits =
				add_misfit(misfits, line, relation_label(name), fault->sqlerrcode, fault->message);
		if (fault != NULL && pattern_is_exact(&line->source))
			use->unseen = NIL;
	}
	foreach_ptr (const LineUse, use, uses)
		foreach_ptr (const char, column, use->unseen)
			if (!amend_is_former(extract->process, column))
				misfits =
					add_misfit(misfits, use->line, use->first_table, ERRCODE_UNDEFINED_COLUMN,
							   psprintf("a rule names column \"%s\", which is not in table %s",
										column, use->first_table));
	return add_absent(misfits, extract);
}

void
rules_check_fit(const char *extract, const char *text)
{
	RuleSet *rules = rules_create(extract, PROCESS_EXTRACT, get_database_name(MyDatabaseId));
	List *misfits;

	(void) rules_read(
		rules,
		&(ParamText){.text = text, .origin = PARAMS_WRITTEN, .quiet = true, .is_tried = true});
	misfits = rules_misfits(rules);
	foreach_ptr (const Misfit, misfit, misfits)
		if (misfit_is_error(misfit))
			ereport(ERROR, errcode(misfit->sqlstate),
					errmsg("%s: %s", misfit->place, misfit->problem),
					errdetail("It was tried on table %s.", misfit->table));
	foreach_ptr (const Misfit, misfit, list_truncate(misfits, MOST_WARNINGS))
		ereport(WARNING, errcode(misfit->sqlstate),
				errmsg("%s: %s", misfit->place, misfit->problem));
	MemoryContextDelete(rules->context);
}
