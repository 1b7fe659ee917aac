/*
 * projection.c
 *		The columns and the key that a table has under its rules.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "project/projection.h"
#include "rules/row_rules.h"
#include "util/value_text.h"

char *
projection_column_name(const ColumnMap *map)
{
	return psprintf("@%s", map->target);
}

static WireColumn
computed_column(const char *name, bool is_local)
{
	return (WireColumn){.name = name, .type = TEXTOID, .typmod = -1, .is_local = is_local};
}

static WireTable
with_room(const TableRules *rules, const WireTable *table)
{
	WireTable copy = *table;

	copy.columns =
		palloc((table->ncolumns + list_length(rules->colmap) + list_length(rules->tokens)) *
			   sizeof(WireColumn));
	memcpy(copy.columns, table->columns, table->ncolumns * sizeof(WireColumn));
	return copy;
}

static bool
is_call(const ColumnMap *map)
{
	return map->source == NULL && map->literal == NULL;
}

WireTable
projection_widen(const TableRules *rules, const WireTable *table)
{
	WireTable wide = with_room(rules, table);

	foreach_ptr (const ColumnMap, map, rules->colmap)
		if (is_call(map))
			wide.columns[wide.ncolumns++] = computed_column(projection_column_name(map), true);
	return wide;
}

static Program *
compile(Projection *projection, const Term *term, const char *target)
{
	Program *program = program_compile(&projection->shape, term, target);

	if (projection->shape.side == PROCESS_REPLICAT)
		projection->settings =
			list_concat_unique_ptr(projection->settings, value_text_differing(program->types));
	projection->varies |= program->inputs.varies;
	return program;
}

static void
add_copy(Projection *projection, int input, const char *name)
{
	WireColumn *column = &projection->table.columns[projection->table.ncolumns];

	projection->outputs[projection->table.ncolumns++] = (ProjectedColumn){input};
	*column = projection->shape.table->columns[input];
	column->name = name;
}

static void
add_mapped(Projection *projection, const ColumnMap *map)
{
	bool is_local = projection->shape.side == PROCESS_REPLICAT;
	Program *program = compile(projection, map->term, map->target);
	WireColumn *column = &projection->table.columns[projection->table.ncolumns];

	if (map->source != NULL)
	{
		add_copy(projection, bms_singleton_member(program->inputs.columns), map->target);
		column->key = column->primary = column->generated = false;
		return;
	}
	projection->outputs[projection->table.ncolumns++] = (ProjectedColumn){-1, program};
	*column = computed_column(is_local ? projection_column_name(map) : map->target, is_local);
	column->varies = program->inputs.varies;
}

static void
add_token(Projection *projection, const ColumnMap *token)
{
	WireColumn *column = &projection->table.columns[projection->table.ncolumns];

	projection->outputs[projection->table.ncolumns++] =
		(ProjectedColumn){-1, compile(projection, token->term, token->target)};
	*column = computed_column(psprintf(WIRE_TOKEN_SIGN "%s", token->target), false);
	column->is_token = column->varies = true;
}

static bool
has_columns(const WireTable *table, const Term *term)
{
	foreach_ptr (const char, name, term_columns(term))
		if (wire_column_index(table, name) < 0)
			return false;
	return true;
}

/* An entry for a column that is not there, from columns that are not there, is for other tables. */
static void
choose_columns(Projection *projection, const TableRules *rules)
{
	const WireTable *input = projection->shape.table;
	bool is_extract = projection->shape.side == PROCESS_EXTRACT;

	for (int i = 0; i < input->ncolumns; i++)
	{
		const char *name = input->columns[i].name;

		if (!is_extract || !rows_hide(rules, name))
			add_copy(projection, i, name);
		else if (!rows_withhold(rules, name))
			add_mapped(projection, rows_map_for(rules, name));
	}
	foreach_ptr (const ColumnMap, map, rules->colmap)
		if (is_extract ? wire_column_index(input, map->target) < 0 && has_columns(input, map->term)
					   : is_call(map))
			add_mapped(projection, map);
}

static bool
reaches_target(const TableRules *rules, const char *name)
{
	foreach_ptr (const ColumnMap, map, rules->colmap)
		if (same_name(map->source, name))
			return true;
	return !rules->only_mapped && rows_map_for(rules, name) == NULL;
}

static bool
is_keyed_hash(const ColumnMap *map)
{
	return map != NULL &&
		   (term_is(map->term, TERM_CALL, "KEYEDHASH") ||
			term_is(map->term, TERM_CALL, "KEYEDNUMBER")) &&
		   ((const Term *) linitial(map->term->arguments))->kind == TERM_COLUMN;
}

/*
 * The output that stands for a column of the key, or -1.  On an extract it must tell rows apart by
 * itself, since the target may have no constraint to show that it does not.
 */
static int
find_stand_in(const Projection *projection, const TableRules *rules, int input,
			  const Bitmapset *key)
{
	bool is_extract = projection->shape.side == PROCESS_EXTRACT;

	for (int i = 0; i < projection->table.ncolumns; i++)
	{
		const WireColumn *column = &projection->table.columns[i];
		const Program *program = projection->outputs[i].program;

		if (program == NULL ? projection->outputs[i].input == input &&
								  (is_extract || reaches_target(rules, column->name))
							: !column->varies && bms_is_member(input, program->inputs.columns) &&
								  bms_is_subset(program->inputs.columns, key) &&
								  (!is_extract || is_keyed_hash(rows_map_for(rules, column->name))))
			return i;
	}
	return -1;
}

/* Without a whole key, rows are found by all their values.  If those are not logged, apply says so.
 */
static void
choose_key(Projection *projection, const TableRules *rules)
{
	const WireTable *input = projection->shape.table;
	Bitmapset *key = NULL;
	Bitmapset *chosen = NULL;
	bool is_whole = true;

	for (int i = 0; i < input->ncolumns; i++)
		key = input->columns[i].key ? bms_add_member(key, i) : key;
	for (int i = -1; (i = bms_next_member(key, i)) >= 0;)
	{
		int stand_in = find_stand_in(projection, rules, i, key);

		is_whole &= stand_in >= 0;
		chosen = stand_in >= 0 ? bms_add_member(chosen, stand_in) : chosen;
	}
	if (!is_whole && !input->full_identity && projection->shape.side == PROCESS_REPLICAT)
		return;
	for (int i = 0; i < projection->table.ncolumns; i++)
	{
		projection->table.columns[i].key = is_whole && bms_is_member(i, chosen);
		projection->table.columns[i].primary = false;
	}
}

/* Whole old rows are logged for the rules' sake, and the primary key still finds a row best. */
static const WireTable *
keyed_by_primary(const TableRules *rules, const WireTable *table)
{
	WireTable *keyed = palloc(sizeof(WireTable));

	for (int i = 0; i < table->ncolumns; i++)
		if (table->columns[i].key || !table->full_identity)
			return table;
	*keyed = with_room(rules, table);
	for (int i = 0; i < table->ncolumns; i++)
		keyed->columns[i].key = table->columns[i].primary;
	return keyed;
}

static void
add_test(Projection *projection, const RowFilter *filter)
{
	RowTest *test = palloc(sizeof(RowTest));

	*test =
		(RowTest){filter, compile(projection, filter->term, NULL), filter_judges_changes(filter)};
	if (projection->shape.side == PROCESS_EXTRACT && !test->judges_changes &&
		test->program->inputs.varies)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("on an extract, a filter must give a result that depends on the row alone"),
			errhint(
				"Give each @CASE and @EVAL a default.  A replicat's filter may read the time."));
	projection->table.has_gaps |=
		(test->judges_changes && filter->raises == 0) || test->program->inputs.varies;
	projection->tests = lappend(projection->tests, test);
}

Projection *
projection_create(const TableRules *rules, const RowShape *shape)
{
	Projection *projection = palloc0(sizeof(Projection));

	projection->shape = *shape;
	projection->shape.circumstances = &projection->circumstances;
	projection->shape.table = keyed_by_primary(rules, shape->table);
	projection->table = with_room(rules, shape->table);
	projection->table.ncolumns = 0;
	projection->outputs =
		palloc((shape->table->ncolumns + list_length(rules->colmap) + list_length(rules->tokens)) *
			   sizeof(ProjectedColumn));
	choose_columns(projection, rules);
	choose_key(projection, rules);
	foreach_ptr (const ColumnMap, token, rules->tokens)
		add_token(projection, token);
	foreach_ptr (const RowFilter, filter, rules->filters)
		add_test(projection, filter);
	return projection;
}
