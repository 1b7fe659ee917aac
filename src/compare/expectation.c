/*
 * expectation.c
 *		What the rules of both ends make of a statement of the source's.
 *
 * It takes the way of a load's statement, and stops short of running.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compare/expectation.h"
#include "mapping/judge.h"
#include "remote/ask.h"
#include "serve/as_of.h"
#include "store/catalog.h"
#include "util/subtransaction.h"
#include "wire/answers.h"

/* No definition keeps the comments or the spelling that such a clause goes by. */
#define EXCLUDED_QUERY                                                                             \
	"SELECT FROM ddlgate.history WHERE process = %s AND outcome = 'excluded' AND rule ~ 'INSTR'"   \
	" AND strpos(lower(statement), lower(%s)) > 0 LIMIT 1"

typedef struct Judging
{
	const RuleSet *rules;
	const DdlRecord *record;
	Expectation *expectation;
} Judging;

static void
judge(const void *argument)
{
	const Judging *judging = argument;
	const SourceText *source = &judging->record->statement;
	Verdict *verdict = rules_filter(judging->rules, ddl_describe_from(source->text, source->names));
	const ObjectVerdict *judged = linitial(verdict->objects);

	if (!judged->included)
		return;
	judging->expectation->base = judged->object->base;
	judging->expectation->name = judged->object->name;
	rules_finish(judging->rules, verdict, NULL);
	judging->expectation->text = verdict->final_text;
}

static void
judge_all(const void *argument)
{
	foreach_ptr (const Judging, judging, (const List *) argument)
	{
		ErrorData *error = subtransaction_try(judge, judging);

		if (error != NULL && error_is_passing(error->sqlerrcode))
			ReThrowError(error);
		judging->expectation->doubt = error ? error->message : NULL;
	}
}

List *
expectations_of(const Comparison *comparison, List *statements)
{
	const Applier *applier = comparison->applier;
	StringInfo requests = makeStringInfo();
	List *expectations = NIL;
	List *passed = NIL;

	if (statements == NIL)
		return NIL;
	foreach_ptr (const char, text, statements)
		wire_put_load_request(requests, &(LoadRequest){.text = text});
	foreach_ptr (WireReader, answer,
				 ask_source(comparison->source, "source_judge", applier->link.replicat->extract,
							ask_bytes(requests)))
	{
		const DdlRecord *record = answer ? wire_get_load_record(answer)->record : NULL;

		expectations = lappend(expectations, palloc0(sizeof(Expectation)));
		if (record == NULL || record->unfiltered)
			continue;
		passed = lappend(passed, palloc(sizeof(Judging)));
		*(Judging *) llast(passed) = (Judging){applier->rules, record, llast(expectations)};
	}
	if (list_length(expectations) != list_length(statements))
		wire_corrupt("some statements were not judged");
	as_of_snapshot(judge_all, passed);
	return expectations;
}

bool
expectation_was_excluded(const Comparison *comparison, const char *name)
{
	const Applier *applier = comparison->applier;
	Source *source = comparison->source;

	return catalog_query(psprintf(EXCLUDED_QUERY, "$1", "$2"), 2,
						 (const char *[]){applier->name, name}) != NIL ||
		   (source_query(source, "SELECT WHERE has_table_privilege('ddlgate.history', 'SELECT')") !=
				NIL &&
			source_query(source, psprintf(EXCLUDED_QUERY,
										  quote_literal_cstr(applier->link.replicat->extract),
										  quote_literal_cstr(name))) != NIL);
}
