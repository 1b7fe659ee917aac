/*
 * read_events.c
 *		EVENTACTIONS and DEFERAPPLYINTERVAL.
 */
#include "postgres.h"

#include "datatype/timestamp.h"

#include "params/reader.h"

#define LONGEST_DEFERRAL (7 * SECS_PER_DAY)

static const struct
{
	EventAction action;
	const char *text;
} spellings[] = {{EVENT_SUSPEND, "SUSPEND"},
				 {EVENT_STOP, "STOP"},
				 {EVENT_ABORT, "ABORT"},
				 {EVENT_IGNORE, "IGNORE"},
				 {EVENT_IGNORE_TRANSACTION, "IGNORE TRANSACTION"},
				 {EVENT_DISCARD, "DISCARD"},
				 {EVENT_LOG, "LOG"},
				 {EVENT_WARN, "LOG WARNING"},
				 {EVENT_REPORT, "REPORT"}};

static EventAction
read_action(Reader *reader, bool is_of_ddl)
{
	static const char *const names[] = {"SUSPEND", "STOP", "ABORT",	 "IGNORE",
										"DISCARD", "LOG",  "REPORT", NULL};
	static const EventAction named[] = {EVENT_SUSPEND, EVENT_STOP, EVENT_ABORT, EVENT_IGNORE,
										EVENT_DISCARD, EVENT_LOG,  EVENT_REPORT};
	Token token = reader->lexer.token;
	EventAction action;

	if (reader_at(reader, "SHELL"))
		reader_refuse(reader, &token, refusal_hint(&token, false));
	action =
		named[reader_choose(reader, names, "SUSPEND, STOP, ABORT, IGNORE, DISCARD, LOG or REPORT")];
	if (action == EVENT_IGNORE && reader_accept(reader, "TRANSACTION"))
	{
		if (is_of_ddl)
			reader_fail(reader, &token, NULL, "on a DDL clause, IGNORE is for the statement alone");
		return EVENT_IGNORE_TRANSACTION;
	}
	if (action == EVENT_LOG && reader_accept(reader, "WARNING"))
		return EVENT_WARN;
	if (action == EVENT_IGNORE || action == EVENT_LOG)
		(void) reader_accept(reader, action == EVENT_LOG ? "INFO" : "RECORD");
	return action;
}

EventActions
read_actions(Reader *reader, bool is_of_ddl)
{
	static const char *const idle[] = {"ROLLOVER", "CHECKPOINT", "BEFORE", "AFTER", "BOTH", NULL};
	EventActions actions = 0;

	reader_expect_token(reader, TOKEN_OPEN, "\"(\" after EVENTACTIONS");
	do
	{
		if (token_is_any(&reader->lexer.token, idle))
			skip_keyword(reader);
		else
			actions |= read_action(reader, is_of_ddl);
	} while (!reader_accept_token(reader, TOKEN_CLOSE));
	return actions;
}

const char *
actions_text(EventActions actions)
{
	StringInfo text = makeStringInfo();

	for (size_t i = 0; i < lengthof(spellings); i++)
		if (actions & spellings[i].action)
			appendStringInfo(text, "%s%s", text->len ? ", " : "", spellings[i].text);
	return psprintf("EVENTACTIONS (%s)", text->data);
}

void
read_deferral(Reader *reader, const Keyword *keyword)
{
	static const char *const units[] = {"S",	 "SEC",	 "SECS",   "SECOND",  "SECONDS",
										"MIN",	 "MINS", "MINUTE", "MINUTES", "HOUR",
										"HOURS", "DAY",	 "DAYS",   NULL};
	Token token = reader->lexer.token;
	int64 seconds = read_integer(reader, keyword->name, 0, LONGEST_DEFERRAL);
	char unit = units[reader_choose(reader, units, "SECONDS, MINUTES, HOURS or DAYS")][0];

	seconds *= unit == 'D'	 ? SECS_PER_DAY
			   : unit == 'H' ? SECS_PER_HOUR
			   : unit == 'M' ? SECS_PER_MINUTE
							 : 1;
	if (seconds > LONGEST_DEFERRAL)
		reader_fail(reader, &token, NULL, "DEFERAPPLYINTERVAL can be at most 7 days");
	reader->rules->options.deferral = (int) seconds;
	reader_write(reader, "%d SECONDS", (int) seconds);
}
