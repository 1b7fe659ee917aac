/*
 * passage.c
 *		One change through a projection.
 *
 * A filter on rows is asked of the old row and of the new one, so that the target has exactly the
 * rows that pass.  A filter on changes lets a change through as it is, or drops it.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "project/passage.h"
#include "util/value_text.h"

typedef enum Standing
{
	STANDING_OUT,
	STANDING_IN,
	STANDING_UNKNOWN
} Standing;

static int
count_unsent(const Program *program, const WireValue *row)
{
	int count = 0;

	for (int i = -1; (i = bms_next_member(program->inputs.columns, i)) >= 0;)
		count += row[i].kind == WIRE_VALUE_UNSENT;
	return count;
}

static void
refuse_unlogged(void)
{
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("a rule needs a value that the source did not log"),
		errhint(
			"The change is older than the rule, or the source could not be asked to log whole rows.  Reload the table."));
}

static bool
holds(const RowTest *test, const WireValue *const rows[IMAGE_KINDS])
{
	Datum value = 0;
	ResultKind result = program_run(test->program, rows, &value);

	if (result == RESULT_MISSING)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the filter's result is MISSING"),
				errhint("Guard it with @COLTEST, or limit it with ON UPDATE."));
	if (result == RESULT_INVALID)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("the filter's result is INVALID"));
	return result == RESULT_VALUE && DatumGetBool(value);
}

static bool
passes_as_change(const Projection *projection, RowAction action,
				 const WireValue *const rows[IMAGE_KINDS])
{
	foreach_ptr (const RowTest, test, projection->tests)
	{
		const RowFilter *filter = test->filter;
		bool skips = action == ROW_UPDATE	? filter->skips_updates
					 : action == ROW_DELETE ? filter->skips_deletes
											: filter->skips_inserts;

		if (!test->judges_changes || skips || holds(test, rows))
			continue;
		if (filter->raises != 0)
			ereport(ERROR, errcode(filter->raises),
					errmsg("the row does not pass a FILTER with RAISEERROR %s", filter->raised));
		return false;
	}
	return true;
}

/* What a filter that varies said of an old row is not known any more. */
static Standing
standing_of(const Projection *projection, const WireValue *row, bool is_old)
{
	const WireValue *const rows[IMAGE_KINDS] = {row};
	Standing standing = STANDING_IN;

	foreach_ptr (const RowTest, test, projection->tests)
	{
		if (test->judges_changes)
			continue;
		if (count_unsent(test->program, row) > 0 || (is_old && test->program->inputs.varies))
			standing = STANDING_UNKNOWN;
		else if (!holds(test, rows))
			return STANDING_OUT;
	}
	return standing;
}

/* An update that logs no old row has kept its key. */
static const WireValue *
old_row_of(const Projection *projection, const RowChange *change)
{
	WireValue *row;

	if (change->action != ROW_UPDATE || change->old_row != NULL)
		return change->old_row;
	row = palloc(change->ncolumns * sizeof(WireValue));
	for (int i = 0; i < change->ncolumns; i++)
		row[i] = projection->shape.table->columns[i].key ? change->new_row[i]
														 : (WireValue){WIRE_VALUE_UNSENT};
	return row;
}

static WireValue
compute(const Projection *projection, int column, const WireValue *const rows[IMAGE_KINDS],
		bool is_old)
{
	Program *program = projection->outputs[column].program;
	int unsent = count_unsent(program, rows[IMAGE_CURRENT]);
	bool is_token = projection->table.columns[column].is_token;
	Datum value = 0;
	const char *text;

	if (!is_token &&
		(program->inputs.varies
			 ? is_old || projection->skips_varying
			 : unsent > 0 && (is_old || unsent == bms_num_members(program->inputs.columns))))
		return (WireValue){WIRE_VALUE_UNSENT};
	switch (program_run(program, rows, &value))
	{
		case RESULT_VALUE:
			text = OutputFunctionCall(&program->output, value);
			return (WireValue){WIRE_VALUE_PRESENT, (int) strlen(text), text};
		case RESULT_NULL:
			return (WireValue){WIRE_VALUE_NULL};
		case RESULT_INVALID:
			ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
					errmsg("COLMAP's value for column \"%s\" is INVALID",
						   projection->table.columns[column].name +
							   projection->table.columns[column].is_local));
		case RESULT_MISSING:
			break;
	}
	if (!program->inputs.varies && !is_token)
		refuse_unlogged();
	return (WireValue){is_token ? WIRE_VALUE_NULL : WIRE_VALUE_UNSENT};
}

static WireValue *
project_row(const Projection *projection, const WireValue *row,
			const WireValue *const images[IMAGE_KINDS], bool is_old)
{
	const WireValue *const rows[IMAGE_KINDS] = {row, images[IMAGE_BEFORE], images[IMAGE_AFTER]};
	WireValue *values = palloc(projection->table.ncolumns * sizeof(WireValue));

	for (int i = 0; i < projection->table.ncolumns; i++)
		values[i] = projection->outputs[i].program ? compute(projection, i, rows, is_old)
												   : row[projection->outputs[i].input];
	return values;
}

static Passage
project(const Projection *projection, const RowChange *change, bool is_new, RowChange *result)
{
	const WireValue *old_row = old_row_of(projection, change);
	const WireValue *new_row =
		change->action == ROW_UPDATE ? wire_whole_new_row(change) : change->new_row;
	const WireValue *const images[IMAGE_KINDS] = {new_row ? new_row : old_row, old_row, new_row};
	Standing before;
	Standing after;

	if (!passes_as_change(projection, change->action, images))
		return PASSAGE_NONE;
	before = old_row && !is_new ? standing_of(projection, old_row, true) : STANDING_OUT;
	after = new_row ? standing_of(projection, new_row, false) : STANDING_OUT;
	if (after == STANDING_UNKNOWN ||
		(before == STANDING_UNKNOWN && projection->shape.side == PROCESS_EXTRACT))
		refuse_unlogged();
	if (before == STANDING_OUT && after == STANDING_OUT)
		return PASSAGE_NONE;

	*result = (RowChange){change->action, change->table, projection->table.ncolumns};
	if (after == STANDING_OUT)
		result->action = ROW_DELETE;
	else if (before == STANDING_OUT && change->action == ROW_UPDATE)
		result->action = ROW_INSERT;
	if (result->action == ROW_DELETE || (result->action == ROW_UPDATE && change->old_row != NULL))
		result->old_row = project_row(projection, old_row, images, true);
	if (result->action != ROW_DELETE)
		result->new_row = project_row(projection, new_row, images, false);

	/* A TOAST value that an update left alone need not travel or be written again. */
	for (int i = 0; result->action == ROW_UPDATE && before == STANDING_IN && i < result->ncolumns;
		 i++)
		if (projection->outputs[i].input >= 0)
			result->new_row[i] = change->new_row[projection->outputs[i].input];
	return before == STANDING_UNKNOWN ? PASSAGE_LOOSE : PASSAGE_EXACT;
}

/* Returns what end_passage() needs. */
static int
begin_passage(Projection *projection, const RowChange *change)
{
	Circumstances *known = &projection->circumstances;

	if (projection->varies && known->optype == NULL)
		known->optype = change_optype(projection->shape.table, change);
	known->is_before |= change->action == ROW_DELETE;
	return projection->settings != NIL ? value_text_pin_some(projection->settings) : 0;
}

static void
end_passage(Projection *projection, int nest_level)
{
	projection->circumstances.optype = NULL;
	projection->circumstances.is_before = false;
	if (nest_level != 0)
		AtEOXact_GUC(false, nest_level);
}

Passage
passage_project(Projection *projection, const RowChange *change, bool is_new, RowChange *result)
{
	int nest_level = begin_passage(projection, change);
	Passage passage = project(projection, change, is_new, result);

	end_passage(projection, nest_level);
	return passage;
}

const WireValue *
passage_record(Projection *projection, const RowChange *change, const WireValue *row)
{
	int nest_level = begin_passage(projection, change);
	const WireValue *const images[IMAGE_KINDS] = {
		row, old_row_of(projection, change),
		change->action == ROW_UPDATE ? wire_whole_new_row(change) : change->new_row};
	bool passes = passes_as_change(projection, change->action, images) &&
				  standing_of(projection, row, false) == STANDING_IN;

	row = passes ? project_row(projection, row, images, false) : NULL;
	end_passage(projection, nest_level);
	return row;
}
