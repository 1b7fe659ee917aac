/*
 * row_rules.c
 *		What a TABLE or MAP line says of single rows and columns.
 */
#include "postgres.h"

#include "rules/row_rules.h"
#include "util/text.h"

bool
rows_hide_any(const TableRules *rules)
{
	return rules->colsexcept != NIL || rules->has_cols || rules->only_mapped ||
		   rules->colmap != NIL;
}

bool
rows_are_partial(const TableRules *rules)
{
	return rows_hide_any(rules) || rules->filters != NIL;
}

bool
rows_are_computed(const TableRules *rules)
{
	foreach_ptr (const ColumnMap, map, rules->colmap)
		if (map->source == NULL && map->literal == NULL)
			return true;
	return rules->filters != NIL;
}

bool
rows_keep_history(const TableRules *rules)
{
	return rules->inserts_all || rules->inserts_updates || rules->inserts_deletes ||
		   rules->exceptions_only;
}

bool
rows_count_beside(const TableRules *rules)
{
	return rows_are_computed(rules) || rows_keep_history(rules) || rules->only_mapped ||
		   rules->updates_deletes || rules->inserts_missing || rules->overrides_duplicates ||
		   rules->errors != NIL || rules->actions != 0;
}

const ColumnMap *
rows_map_for(const TableRules *rules, const char *column)
{
	foreach_ptr (const ColumnMap, map, rules->colmap)
		if (strcmp(map->target, column) == 0)
			return map;
	return NULL;
}

ColumnMap *
rows_map_create(const char *target, const Term *term)
{
	ColumnMap *map = palloc(sizeof(ColumnMap));

	*map = (ColumnMap){target, term, term->kind == TERM_COLUMN ? term->text : NULL,
					   term->kind == TERM_STRING || term->kind == TERM_NUMBER ? term->text : NULL};
	return map;
}

static bool
is_unchanged(const ColumnMap *map)
{
	return same_name(map->source, map->target);
}

bool
rows_withhold(const TableRules *rules, const char *column)
{
	return (rules->only_mapped || text_is_listed(rules->colsexcept, column) ||
			(rules->has_cols && !text_is_listed(rules->cols, column))) &&
		   rows_map_for(rules, column) == NULL;
}

bool
rows_hide(const TableRules *rules, const char *column)
{
	const ColumnMap *map = rows_map_for(rules, column);

	return map ? !is_unchanged(map) : rows_withhold(rules, column);
}

static List *
with_names(List *names, List *more)
{
	names = list_copy(names);
	foreach_ptr (char, name, more)
		if (!text_is_listed(names, name))
			names = lappend(names, name);
	return names;
}

static List *
with_name(List *names, const char *name)
{
	return with_names(names, list_make1(pstrdup(name)));
}

static List *
without_name(List *names, const char *name)
{
	int position = name_position(names, name);

	return position < 0 ? names : list_delete_nth_cell(list_copy(names), position);
}

List *
rows_filtered_by(const TableRules *rules)
{
	List *columns = NIL;

	foreach_ptr (const RowFilter, filter, rules->filters)
		columns = with_names(columns, term_columns(filter->term));
	return columns;
}

List *
rows_read(const TableRules *rules)
{
	List *columns = rows_filtered_by(rules);

	foreach_ptr (const ColumnMap, map, list_concat_copy(rules->colmap, rules->tokens))
		columns = list_concat(columns, term_columns(map->term));
	return columns;
}

bool
rows_map_needs_whole(const TableRules *rules)
{
	foreach_ptr (const ColumnMap, map, rules->colmap)
		if (list_length(term_columns(map->term)) > 1 || term_reads_images(map->term))
			return true;
	return false;
}

bool
filter_judges_changes(const RowFilter *filter)
{
	return filter->skips_inserts || filter->skips_updates || filter->skips_deletes ||
		   filter->raises != 0 || term_reads_images(filter->term) ||
		   term_calls(filter->term, "GETENV") || term_calls(filter->term, "TOKEN");
}

static bool
has_filter(const TableRules *rules, const RowFilter *wanted)
{
	foreach_ptr (const RowFilter, filter, rules->filters)
		if (filter->skips_inserts == wanted->skips_inserts &&
			filter->skips_updates == wanted->skips_updates &&
			filter->skips_deletes == wanted->skips_deletes &&
			term_equals(filter->term, wanted->term))
			return true;
	return false;
}

bool
rows_restrict(TableRules *rules, const TableRules *others)
{
	const TableRules before = *rules;

	rules->colmap = list_copy(rules->colmap);
	rules->filters = list_copy(rules->filters);
	foreach_ptr (ColumnMap, map, others->colmap)
		if (!rows_map_for(&before, map->target) && !rows_withhold(&before, map->target))
			rules->colmap = lappend(rules->colmap, map);
	foreach_ptr (RowFilter, filter, others->filters)
		if (!has_filter(&before, filter))
			rules->filters = lappend(rules->filters, filter);
	foreach_ptr (const char, name, others->colsexcept)
		if (!rows_withhold(&before, name))
			rules->colsexcept = with_name(rules->colsexcept, name);
	if (others->has_cols && !before.has_cols)
		rules->cols = others->cols;
	foreach_ptr (const char, name, others->has_cols ? before.cols : NIL)
		if (!text_is_listed(others->cols, name))
			rules->cols = without_name(rules->cols, name);
	rules->has_cols |= others->has_cols;
	rules->only_mapped |= others->only_mapped;
	return rules->has_cols != before.has_cols || rules->only_mapped != before.only_mapped ||
		   list_length(rules->cols) != list_length(before.cols) ||
		   list_length(rules->colsexcept) != list_length(before.colsexcept) ||
		   list_length(rules->colmap) != list_length(before.colmap) ||
		   list_length(rules->filters) != list_length(before.filters);
}

/* A mask stays on the old name too, for a column that takes its place.  A permission does not. */
static List *
renamed_maps(const TableRules *rules, const char *from, const char *to)
{
	bool is_mapped = rows_map_for(rules, from) != NULL;
	List *maps = NIL;

	foreach_ptr (ColumnMap, map, rules->colmap)
	{
		bool is_its_own = strcmp(map->target, from) == 0;

		if (strcmp(map->target, to) == 0 && (is_mapped || is_unchanged(map)))
			continue;
		if (is_its_own && !is_unchanged(map))
			maps = lappend(maps, map);
		maps = lappend(maps, rows_map_create(is_its_own ? to : map->target,
											 term_renamed(map->term, from, to)));
	}
	return maps;
}

static List *
renamed_names(List *names, const char *from, const char *to)
{
	List *others = without_name(without_name(names, from), to);

	return text_is_listed(names, from) ? with_name(others, to) : others;
}

bool
rows_rename(TableRules *rules, const char *from, const char *to)
{
	const TableRules before = *rules;

	rules->filters = NIL;
	foreach_ptr (const RowFilter, filter, before.filters)
	{
		RowFilter *renamed = palloc(sizeof(RowFilter));

		*renamed = *filter;
		renamed->term = term_renamed(filter->term, from, to);
		rules->filters = lappend(rules->filters, renamed);
	}
	rules->tokens = NIL;
	foreach_ptr (const ColumnMap, token, before.tokens)
		rules->tokens = lappend(
			rules->tokens, rows_map_create(token->target, term_renamed(token->term, from, to)));
	rules->colmap = renamed_maps(&before, from, to);
	rules->cols = renamed_names(before.cols, from, to);
	rules->keycols = renamed_names(before.keycols, from, to);
	if (text_is_listed(before.colsexcept, from))
		rules->colsexcept = with_name(before.colsexcept, to);
	return text_is_listed(rows_read(&before), from) || rows_map_for(&before, from) != NULL ||
		   rows_hide(&before, to) != rows_hide(rules, to) || text_is_listed(before.cols, from);
}
