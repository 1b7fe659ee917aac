/*
 * read_errors.c
 *		DDLERROR and REPERROR.
 */
#include "postgres.h"

#include "params/reader.h"

#define DEFAULT_MAX_RETRIES 10
#define DEFAULT_RETRY_DELAY 1
#define MAX_RETRY_DELAY (24 * 60 * 60)

static const char *const responses[] = {[RESPONSE_ABEND] = "ABEND",
										[RESPONSE_IGNORE] = "IGNORE",
										[RESPONSE_DISCARD] = "DISCARD",
										[RESPONSE_EXCEPTION] = "EXCEPTION",
										[RESPONSE_TRANSDISCARD] = "TRANSDISCARD",
										[RESPONSE_TRANSEXCEPTION] = "TRANSEXCEPTION",
										NULL};

/* Returns its canonical text. */
static const char *
read_code(Reader *reader, ErrorLine *line)
{
	Token token = reader->lexer.token;
	const char *written;
	const char *code;

	if (reader_accept(reader, "DEFAULT"))
		return "DEFAULT";
	if (reader_at(reader, "DEFAULT2") || reader_at(reader, "RESET"))
		reader_refuse(reader, &token, refusal_hint(&token, false));
	written = read_word(reader, "an error code or DEFAULT");
	code = error_code_parse(written, line->sqlstates);
	if (code == NULL)
	{
		const char *hint =
			hint_nearest(written, lappend(error_condition_names(), "DEFAULT"), false);

		reader_fail(reader, &token,
					hint != NULL ? hint
								 : "Give DEFAULT, a SQLSTATE, a condition name such as "
								   "duplicate_table, or one of the common Oracle numbers.",
					"unknown error code %s", token_shown(&token));
	}
	return code;
}

static void
read_retries(Reader *reader, ErrorRule *rule)
{
	rule->max_retries = DEFAULT_MAX_RETRIES;
	rule->retry_delay = DEFAULT_RETRY_DELAY;
	for (;;)
	{
		if (reader_accept(reader, "MAXRETRIES"))
			rule->max_retries = read_integer(reader, "MAXRETRIES", 0, PG_INT32_MAX);
		else if (reader_accept(reader, "RETRYDELAY"))
			rule->retry_delay = read_integer(reader, "RETRYDELAY", 0, MAX_RETRY_DELAY);
		else
			return;
	}
}

/* RETRYOP may stand alone, and then abends once the retries are spent. */
static void
read_response(Reader *reader, ErrorRule *rule, ErrorResponse last)
{
	const char *choices =
		last == RESPONSE_DISCARD
			? "ABEND, IGNORE, DISCARD or RETRYOP"
			: "ABEND, IGNORE, DISCARD, EXCEPTION, TRANSDISCARD, TRANSEXCEPTION or RETRYOP";
	Token token = reader->lexer.token;

	if (reader_at(reader, "TRANSABORT"))
		reader_refuse(reader, &token, psprintf("Use %s.", choices));
	if (!reader_at(reader, "RETRYOP"))
		rule->response = reader_choose(reader, responses, choices);
	if (rule->response > last)
		reader_refuse(reader, &token, psprintf("Use %s.", choices));
	if (reader_accept(reader, "RETRYOP"))
		read_retries(reader, rule);
}

static const char *
response_text(const ErrorRule *rule)
{
	if (rule->max_retries == 0)
		return responses[rule->response];
	return psprintf("%s RETRYOP MAXRETRIES %d RETRYDELAY %d", responses[rule->response],
					rule->max_retries, rule->retry_delay);
}

static bool
tolerates(const ErrorRule *rule)
{
	return rule->response != RESPONSE_ABEND || rule->max_retries > 0;
}

static bool
read_missing_objects(Reader *reader)
{
	static const char *const choices[] = {"ABENDONMISSINGOBJECTS", "IGNOREMISSINGOBJECTS", NULL};
	int choice;

	if (!token_is_any(&reader->lexer.token, choices))
		return false;
	choice = reader_choose(reader, choices, "");
	reader->rules->options.ignore_missing_objects = choice == 1;
	reader_write(reader, "%s", choices[choice]);
	return true;
}

/* On an extract, DDLERROR concerns Oracle's redo log, so it is ignored. */
void
read_ddlerror(Reader *reader, const Keyword *keyword)
{
	RuleSet *rules = reader->rules;
	ErrorLine *line = reader_alloc(reader, sizeof(ErrorLine));
	bool enclosed;

	if (rules->kind == PROCESS_EXTRACT)
	{
		skip_parameter(reader);
		return;
	}
	if (read_missing_objects(reader))
		return;
	enclosed = reader_accept_token(reader, TOKEN_OPEN);
	reader_write(reader, "%s", read_code(reader, line));
	read_response(reader, &line->rule, RESPONSE_DISCARD);
	reader_write(reader, "%s", response_text(&line->rule));
	if (enclosed)
		reader_expect_token(reader, TOKEN_CLOSE, "\")\"");
	do
		read_filter(reader, &line->filter);
	while (read_missing_objects(reader));
	line->rule.text = reader_define(reader);
	reader_append(reader, &rules->compiled->ddl_errors, line);
	rules->options.tolerates_ddl_errors |= tolerates(&line->rule);
}

static ErrorLine *
read_row_error(Reader *reader)
{
	ErrorLine *line = reader_alloc(reader, sizeof(ErrorLine));
	bool enclosed = reader_accept_token(reader, TOKEN_OPEN);
	const char *code;

	line->is_second_default = reader_accept(reader, "DEFAULT2");
	code = line->is_second_default ? "DEFAULT2" : read_code(reader, line);
	read_response(reader, &line->rule,
				  line->is_second_default ? RESPONSE_DISCARD : RESPONSE_TRANSEXCEPTION);
	if (enclosed)
		reader_expect_token(reader, TOKEN_CLOSE, "\")\"");
	line->rule.text =
		reader_keep(reader, psprintf("REPERROR (%s, %s)", code, response_text(&line->rule)));
	reader->rules->options.tolerates_row_errors |= tolerates(&line->rule);
	return line;
}

void
read_reperror(Reader *reader, const Keyword *keyword)
{
	const ErrorLine *line = read_row_error(reader);

	resetStringInfo(&reader->out);
	reader_write(reader, "%s", line->rule.text);
	reader_append(reader, &reader->rules->compiled->row_errors, line);
}

void
read_own_reperror(Reader *reader, TableRules *rows)
{
	const ErrorLine *line = read_row_error(reader);

	appendStringInfo(&reader->out, ", %s", line->rule.text);
	reader_append(reader, &rows->errors, line);
}
