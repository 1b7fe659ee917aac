/*
 * ddl_judge.c
 *		Putting a record through the replicat's rules, and choosing the text to run.
 */
#include "postgres.h"

#include "common/string.h"
#include "mb/pg_wchar.h"
#include "utils/guc.h"

#include "apply/ddl/ddl_job.h"
#include "ddl/tokens.h"
#include "mapping/mapping.h"
#include "publish/password.h"
#include "rules/compiled.h"
#include "rules/row_rules.h"
#include "secrets/secrets.h"
#include "store/rule_store.h"

static DdlStatement *
described(const SourceText *source)
{
	return ddl_describe_from(source->text, source->names);
}

/* CREATE TABLE AS must not run its query if its rows are going to arrive. */
static bool
runs_definition(const DdlJob *job, const DdlStatement *statement)
{
	const DdlObject *object = linitial(statement->objects);
	SourceTable table = {statement->names->database, object->base, NIL};
	const TableRules *rules;

	if (job->record->definition.text == NULL)
		return false;
	if (job->record->definition_only || job->has_only_history)
		return true;
	rules = job->record->rows_follow ? rules_for_table(job->applier->rules, &table) : NULL;
	return rules && rules->inserts;
}

static void
finish_texts(DdlJob *job)
{
	const RuleSet *rules = job->applier->rules;
	const DdlRecord *record = job->record;
	bool use_definition = runs_definition(job, job->verdict->statement);
	Verdict unfinished = *job->verdict;

	rules_finish(rules, job->verdict, use_definition ? described(&record->definition) : NULL);
	if (record->definition.text && !use_definition && rule_store_extracts() != NIL)
	{
		unfinished.steps = NIL;
		rules_finish(rules, &unfinished, described(&record->definition));
		job->definition = unfinished.final_text;
	}
	foreach_ptr (const SourceText, stand_in, record->stand_ins)
		job->stand_ins = lappend(job->stand_ins, pstrdup(mapping_text(rules, described(stand_in))));
}

void
judge_statement(DdlJob *job)
{
	Applier *applier = job->applier;
	int nest_level = session_read_as(job->record);

	job->verdict = publish_filter(applier->rules, described(&job->record->statement), job->record);
	job->has_only_history =
		((const ObjectVerdict *) linitial(job->verdict->objects))->has_only_history &&
		list_length(job->verdict->objects) == 1;
	if (verdict_passes(job->verdict))
	{
		finish_texts(job);
		job->tree = ddl_parse(job->verdict->final_text);
		if (ddl_policy(job->tree) != DDL_POLICY_REPLICATE)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("statement is not of a kind that ddlgate replicates"));
	}
	AtEOXact_GUC(false, nest_level);
}

/* Whether two databases of one server already share all that the statement does. */
bool
judge_already_done(const DdlJob *job)
{
	foreach_ptr (const ObjectVerdict, object, job->verdict->objects)
	{
		if (object->included && !object->source->cluster_wide)
			return false;
	}
	return job->applier->link.source->same_server;
}

/* Names that this encoding shortens could become one, which such a statement would not notice. */
static void
refuse_shortened_names(const DdlJob *job)
{
	const char *text = job->verdict->final_text;
	SqlTokens *tokens;
	bool tolerant = false;
	int nest_level;

	if (job->applier->link.source->encoding == GetDatabaseEncoding() || pg_is_ascii(text))
		return;
	nest_level = session_read_as(job->record);
	tokens = tokens_scan(text);
	AtEOXact_GUC(false, nest_level);
	for (int i = 1; i < tokens->count; i++)
	{
		const SqlToken *token = &tokens->items[i];
		int quotes = text[token->start] == '"' ? 2 : 0;

		tolerant |= tokens_match(tokens, i, "exists") ||
					(tokens_match(tokens, i - 1, "or") && tokens_match(tokens, i, "replace"));
		if (tolerant && token->kind == SQL_IDENTIFIER &&
			token->end - token->start - quotes >= NAMEDATALEN)
			ereport(
				ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("name \"%s\" had to be shortened for the target's encoding", token->value),
				errdetail(
					"Under IF EXISTS, IF NOT EXISTS or OR REPLACE it could stand for another object."),
				errhint("If it does not, run the statement by hand and skip it."));
	}
}

/* A wildcard could go on to take the table whole. */
static void
refuse_escape(const DdlJob *job, const DdlObject *object)
{
	const RuleSet *rules = job->applier->rules;
	const char *database = job->applier->link.source->database;
	QualifiedName old = object->base;
	QualifiedName new = object->new_base;

	foreach_ptr (const NameLine, line,
				 new.schema && (!old.name || strcmp(object->objtype, "TABLE") == 0)
					 ? rules->compiled->lines
					 : NIL)
	{
		const NameLine *next;

		if (!rows_are_computed(&line->rows) && !line->rows.only_mapped)
			continue;
		if (object->base.name == NULL)
			old.name = new.name = glob_literals(line->source.object).text;
		next = rules_line_for(rules, &(SourceTable){database, new, object->ancestors});
		if (rules_line_for(rules, &(SourceTable){database, old, object->ancestors}) == line &&
			next != NULL && !rows_are_partial(&next->rows))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("under its new name, %s would lose its filter or COLMAP",
						   name_for_display(object->base)),
					errdetail("The rule is: %s", line->text),
					errhint("Add such a MAP for the new name."));
	}
}

void
judge_and_prepare(DdlJob *job)
{
	judge_statement(job);
	if (job->tree == NULL || judge_already_done(job))
		return;
	session_check_role(job);
	refuse_shortened_names(job);
	refuse_escape(job, linitial(job->verdict->statement->objects));
	if (job->record->password && ddl_sets_password(job->tree))
		job->verifier =
			password_unseal(job->applier->rules, job->record->password,
							ddl_password_role(job->tree), job->applier->link.source->transport_key);
	if (!job->has_only_history)
		concurrent_plan(job);
}

QualifiedName
judge_mapped_table(const RuleSet *rules, const SourceTable *source)
{
	const TableRules *mapped =
		rules->options.ignore_mapping ? NULL : rules_for_table(rules, source);

	return mapped ? mapped->target : source->name;
}
