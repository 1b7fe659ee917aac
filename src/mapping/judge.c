/*
 * judge.c
 *		One statement through one process's rules.
 *
 * Each object is judged by itself: its scope by its source name, then the clauses by its target
 * name.  The text is touched only afterwards, once it is known which objects stay in it.
 */
#include "postgres.h"

#include "ddl/clauses.h"
#include "ddl/comments.h"
#include "ddl/edit.h"
#include "ddl/tokens.h"
#include "mapping/judge.h"
#include "mapping/mapping.h"
#include "rules/compiled.h"
#include "secrets/secrets.h"
#include "util/text.h"

static void
note_step(const RuleSet *rules, Verdict *verdict, const char *step, const char *text)
{
	if (rules->options.report)
		verdict->steps = lappend(verdict->steps, psprintf("%s: %s", step, text));
}

/* SEQUENCE lines cover sequences that no table owns, and the schemas that hold them. */
static bool
answers_to_sequence_lines(const DdlObject *object)
{
	return object->base.name == NULL ||
		   (strcmp(object->objtype, "SEQUENCE") == 0 && object->name.name != NULL &&
			strcmp(object->name.name, object->base.name) == 0);
}

static bool
is_covered(const RuleSet *rules, const char *database, const DdlObject *object, QualifiedName name)
{
	SourceTable table = {database, name, object->ancestors};
	Placement placement;

	if (name.schema == NULL)
		return false;
	placement = rules_place(rules, &table);
	if (placement.line != NULL)
		return !placement.excluded;
	return answers_to_sequence_lines(object) && rules_cover_sequence(rules, &table);
}

static Scope
scope_of(const RuleSet *rules, const char *database, const DdlObject *object)
{
	if (object->base.schema == NULL || rules->options.ignore_mapping)
		return SCOPE_OTHER;
	if (is_covered(rules, database, object, object->base) ||
		(rules->kind == PROCESS_EXTRACT && is_covered(rules, database, object, object->new_base)))
		return SCOPE_MAPPED;
	return SCOPE_UNMAPPED;
}

static const char *
why_local(const DdlStatement *statement, DdlLocality locality)
{
	static const char *const reasons[] = {
		[DDL_LOCAL_TEMPORARY] = "temporary objects are never replicated",
		[DDL_LOCAL_MISSING] = "the object does not exist on the source",
		[DDL_LOCAL_NEVER] = "this object is never replicated"};

	if (ddl_policy(statement->tree) == DDL_POLICY_NONE)
		return "it is not DDL; any DDL that it runs is judged by itself";
	if (IsA(statement->tree, ClusterStmt))
		return "CLUSTER is never replicated; its choice of index is judged as an ALTER TABLE";
	if (ddl_policy(statement->tree) == DDL_POLICY_LOCAL)
		return "this statement is never replicated";
	return reasons[locality];
}

static SearchText
search_text(const RuleSet *rules, const DdlStatement *statement)
{
	return (SearchText){rules, statement, rules->kind == PROCESS_REPLICAT ? mapping_text : NULL};
}

static Subject
subject_of(const RuleSet *rules, const ObjectVerdict *judged, SearchText *text)
{
	return (Subject){rules->compiled->database, judged->object, judged->scope, text,
					 text->statement->names->database};
}

static const char *
why_unmatched(const RuleSet *rules, const ObjectVerdict *judged, const char *database)
{
	SourceTable table = {database, judged->source->base, judged->source->ancestors};
	Placement placement = rules_place(rules, &table);

	if (judged->scope != SCOPE_UNMAPPED || !placement.excluded)
		return "no INCLUDE clause matches";
	return psprintf("no INCLUDE clause matches; it is UNMAPPED by %s", placement.line->text);
}

static void
apply_clauses(const RuleSet *rules, ObjectVerdict *judged, SearchText *text)
{
	const Filter *filter = &rules->compiled->ddl;
	Subject subject = subject_of(rules, judged, text);
	const Clause *decider;

	if (filter->includes == NIL && filter->excludes == NIL)
	{
		judged->included = rules->kind == PROCESS_REPLICAT;
		judged->rule = judged->included ? "no DDL parameter: a replicat applies all"
										: "no DDL parameter: an extract captures none";
		return;
	}
	judged->included = filter_passes(filter, &subject, &decider);
	judged->rule = decider != NULL ? decider->text
								   : why_unmatched(rules, judged, text->statement->names->database);
	foreach_ptr (const Clause, event, judged->included ? rules->compiled->events : NIL)
	{
		if (!clause_matches(event, &subject))
			continue;
		judged->actions |= event->actions;
		judged->rule = event->text;
	}
	if (rules->kind == PROCESS_EXTRACT && judged->actions == EVENT_IGNORE)
		judged->included = false;
}

/* A history table follows its source's columns, and takes no other statement. */
static void
spare_history(const RuleSet *rules, ObjectVerdict *judged, const DdlStatement *statement)
{
	const DdlObject *object = judged->source;
	const TableRules *rows =
		rules->compiled->has_further && object->base.name && object_is_of_relation(object)
			? rules_for_table(rules, &(SourceTable){statement->names->database, object->base,
													object->ancestors})
			: NULL;

	if (!judged->included || rows == NULL || !rows->has_only_history)
		return;
	judged->has_only_history = true;
	judged->included = ddl_shapes_table(statement->tree) && strcmp(object->objtype, "TABLE") == 0;
	if (!judged->included)
		judged->rule = "its MAP keeps a history";
}

/* A truncate travels with the rows, so the line that covers the table decides. */
static void
apply_row_rules(const RuleSet *rules, ObjectVerdict *judged, const char *database)
{
	SourceTable table = {database, judged->source->base, judged->source->ancestors};
	const NameLine *line = rules_place(rules, &table).line;
	const TableRules *rows = rules_for_table(rules, &table);
	const Clause *clause =
		rows != NULL ? rules_truncate_exclusion(rules, database, rows->target) : NULL;

	judged->included = rows != NULL && rows->truncates;
	if (line == NULL)
		judged->rule = "no TABLE or MAP line covers its rows";
	else if (clause != NULL)
		judged->rule = clause->text;
	else if (rows != NULL && !rows->truncates)
		judged->rule =
			line->rows.truncates ? "the truncates of its parent are stopped" : "IGNORETRUNCATES";
	else
		judged->rule = line->text;
}

static ObjectVerdict *
judge_object(const RuleSet *rules, const DdlObject *source, SearchText *text)
{
	const DdlStatement *statement = text->statement;
	ObjectVerdict *judged = palloc0(sizeof(ObjectVerdict));
	const DdlObject *object = source;

	if (rules->kind == PROCESS_REPLICAT && source->locality == DDL_TRAVELS)
		object = mapping_object(rules, statement, source);
	judged->source = source;
	judged->object = object;
	judged->objname = name_for_display(object->base.schema != NULL ? object->base : object->name);
	judged->scope = scope_of(rules, statement->names->database, source);
	if (source->locality != DDL_TRAVELS)
		judged->rule = why_local(statement, source->locality);
	else if (ddl_policy(statement->tree) == DDL_POLICY_ROWS)
		apply_row_rules(rules, judged, statement->names->database);
	else
		apply_clauses(rules, judged, text);
	if (ddl_policy(statement->tree) != DDL_POLICY_ROWS)
		spare_history(rules, judged, statement);
	return judged;
}

static const char *
describe_decision(const ObjectVerdict *judged)
{
	return psprintf("%s %s %s, scope %s, rule: %s", judged->object->optype, judged->object->objtype,
					judged->objname != NULL ? judged->objname : "(no name)",
					scope_name(judged->scope), judged->rule);
}

Verdict *
rules_filter(const RuleSet *rules, const DdlStatement *statement)
{
	Verdict *verdict = palloc0(sizeof(Verdict));
	SearchText text = search_text(rules, statement);

	verdict->statement = statement;
	note_step(rules, verdict, "DDL found", statement->text);
	foreach_ptr (const DdlObject, object, statement->objects)
	{
		ObjectVerdict *judged = judge_object(rules, object, &text);

		verdict->objects = lappend(verdict->objects, judged);
		if (rules->options.report)
			note_step(rules, verdict, judged->included ? "DDL included" : "DDL excluded",
					  describe_decision(judged));
	}
	return verdict;
}

bool
verdict_passes(const Verdict *verdict)
{
	foreach_ptr (const ObjectVerdict, judged, verdict->objects)
	{
		if (judged->included)
			return true;
	}
	return false;
}

EventActions
verdict_actions(const Verdict *verdict)
{
	EventActions actions = 0;

	foreach_ptr (const ObjectVerdict, judged, verdict->objects)
		actions |= judged->included ? judged->actions : 0;
	return actions;
}

void
verdict_refuse(Verdict *verdict, const char *reason)
{
	foreach_ptr (ObjectVerdict, judged, verdict->objects)
	{
		if (judged->included)
			judged->rule = reason;
		judged->included = false;
	}
}

/* A Subject for each object that passed. */
static List *
passed_subjects(const RuleSet *rules, const Verdict *verdict)
{
	SearchText *text = palloc(sizeof(SearchText));
	List *subjects = NIL;

	*text = search_text(rules, verdict->statement);
	foreach_ptr (const ObjectVerdict, judged, verdict->objects)
	{
		Subject *subject;

		if (!judged->included)
			continue;
		subject = palloc(sizeof(Subject));
		*subject = subject_of(rules, judged, text);
		subjects = lappend(subjects, subject);
	}
	return subjects;
}

static void
set_text(const RuleSet *rules, Verdict *verdict, const char *step, const char *text)
{
	if (strcmp(text, verdict->final_text) != 0)
		note_step(rules, verdict, step, text);
	verdict->final_text = text;
}

static const DdlStatement *
narrow(const Verdict *verdict)
{
	List *kept = NIL;

	foreach_ptr (const ObjectVerdict, judged, verdict->objects)
	{
		if (judged->included)
			kept = lappend(kept, unconstify(DdlObject *, judged->source));
	}
	return ddl_narrow(verdict->statement, kept);
}

static void
check_substituted(const RuleSet *rules, Verdict *verdict, const Substitution *last)
{
	bool fails = rules->kind == PROCESS_REPLICAT || verdict->dry_run;

	verdict->malformed = ddl_try_parse(verdict->final_text) == NULL;
	if (!verdict->malformed)
		return;
	ereport(fails ? ERROR : WARNING,
			(errcode(ERRCODE_SYNTAX_ERROR),
			 errmsg("the result of DDLSUBST in \"%s\" is not one statement: %s", rules->process,
					ddl_mask_secrets(verdict->final_text)),
			 errdetail("The last rule to change it is: %s", ddl_mask_secrets(last->text)),
			 fails
				 ? errhint("Mend that rule, or limit it with INCLUDE and EXCLUDE clauses.")
				 : errhint("Mend that rule.  Replicats will stop at this statement: run it on the "
						   "target by hand, then call ddlgate.skip_ddl().")));
}

static bool
passes_any(const Filter *filter, List *subjects)
{
	foreach_ptr (const Subject, subject, subjects)
	{
		if (filter_passes(filter, subject, NULL))
			return true;
	}
	return false;
}

static void
substitute(const RuleSet *rules, Verdict *verdict)
{
	List *subjects = passed_subjects(rules, verdict);
	const Substitution *last = NULL;

	foreach_ptr (const Substitution, rule, rules->compiled->substitutions)
	{
		const char *before = verdict->final_text;

		if (passes_any(&rule->filter, subjects))
			set_text(rules, verdict, "DDL after DDLSUBST",
					 text_replace(before, rule->search, rule->replacement));
		if (verdict->final_text == before)
			continue;
		if (last != NULL)
			pfree(unconstify(char *, before));
		last = rule;
	}
	if (last != NULL)
		check_substituted(rules, verdict, last);
}

static void
remove_comments(const RuleSet *rules, Verdict *verdict, CommentRemoval when)
{
	if (rules->options.remove_comments == when && !verdict->malformed)
		set_text(rules, verdict, "DDL without comments", ddl_remove_comments(verdict->final_text));
}

void
rules_finish(const RuleSet *rules, Verdict *verdict, const DdlStatement *stand_in)
{
	const DdlStatement *statement;

	if (!verdict_passes(verdict))
		return;
	statement = stand_in != NULL ? stand_in : narrow(verdict);
	verdict->steps = list_copy(verdict->steps); /* the caller may have copied the verdict */
	verdict->malformed = false;
	verdict->final_text = verdict->statement->text;
	verdict->search_path = statement->names->search_path;
	set_text(rules, verdict, stand_in != NULL ? "DDL spelled out" : "DDL narrowed",
			 statement->text);
	if (rules->kind == PROCESS_REPLICAT)
	{
		verdict->search_path = mapping_search_path(rules, statement);
		set_text(rules, verdict, "DDL mapped", mapping_text(rules, statement));
	}
	remove_comments(rules, verdict, COMMENTS_REMOVE_BEFORE);
	substitute(rules, verdict);
	remove_comments(rules, verdict, COMMENTS_REMOVE_AFTER);
}

/* Dropping a statement loses it for all its objects, so the clauses must hold for all of them. */
ErrorRule
rules_for_ddl_error(const RuleSet *rules, const Verdict *verdict, int sqlstate)
{
	return rules_choose_error(rules->compiled->ddl_errors, sqlstate,
							  passed_subjects(rules, verdict));
}
