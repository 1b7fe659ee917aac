/*
 * ddl_overtaken.c
 *		Statements under which another transaction changed something, and committed first.
 *
 * The plugin says what changed; see plugin/overtaken.c.  That change has been applied, so a text or
 * a computed value that depends on it would mean something else here.  Doubt counts as depending.
 */
#include "postgres.h"

#include "apply/ddl/ddl_job.h"
#include "ddl/outline.h"

/* As a whole string, or inside an array's, a row's or a range's. */
static bool
holds_label(const char *text, const char *label)
{
	const char *start = pnstrdup(label, strcspn(label, "'\"\\"));
	const char *at = strpbrk(text, "'$");

	while (at != NULL && *at != '\0' && (at = strstr(at + 1, start)) != NULL)
		if (strchr("'$\"{([, ", at[-1]) && strchr("'$\"})], \\", at[strlen(start)]))
			return true;
	return false;
}

/* What the source computed for the statement, as strings in quotes. */
static char *
computed_text(const DdlFacts *facts)
{
	StringInfo text = makeStringInfo();

	appendStringInfoString(text, facts->bound ? facts->bound : "");
	foreach_ptr (ColumnValue, computed, facts->values)
		if (computed->value)
			appendStringInfo(text, " '%s'", computed->value);
	return text->data;
}

static bool
depends_on_attributes(const DdlJob *job)
{
	const char *computed = strchr(computed_text(job->facts), '\'');

	return outline_of(job->tree, NULL)->uses_attributes || (computed && strchr(computed, '('));
}

void
overtaken_check(const DdlJob *job)
{
	const DdlRecord *record = job->record;

	if (record->renamed_schema)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("schema \"%s\" was renamed on the source before the statement committed",
					   record->renamed_schema),
				errdetail("The rename has been applied, so the statement would miss its object."),
				errhint("Run it on the target under the new name; it can only be skipped here."));
	foreach_ptr (const char, label, record->renamed_labels)
		if (holds_label(record->statement.text, label) ||
			holds_label(computed_text(job->facts), label))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("enum label \"%s\" was renamed on the source before the statement committed",
					   label),
				errdetail(
					"The rename has been applied, so the statement could mean another value."),
				errhint("Run it on the target with the new label; it can only be skipped here."));
	if (record->altered_type && depends_on_attributes(job))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("composite type \"%s\" was altered on the source before the statement committed",
				   record->altered_type),
			errdetail("That has been applied, so the statement could mean other attributes."),
			errhint("Run it on the target for the new attributes; it can only be skipped here."));
}
