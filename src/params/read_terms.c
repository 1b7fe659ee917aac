/*
 * read_terms.c
 *		The expressions of WHERE, FILTER and COLMAP.
 *
 * Here commas count and operators need no blanks, so the text is scanned apart from the lexer,
 * which goes on where an expression ends.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/formatting.h"

#include "params/reader.h"
#include "rules/date_format.h"
#include "rules/environment.h"
#include "rules/functions.h"
#include "util/subtransaction.h"

#define DEEPEST 50
#define MOST_TERMS 2000
#define DIGITS "0123456789"

typedef struct Scanner
{
	Reader *reader;
	const char *at;
	int line;
	int depth;
	int terms;
	bool has_old_quotes; /* strings are in double quotes, as one that can only be a string has shown
						  */
} Scanner;

/* From the loosest to the tightest.  One that starts with another comes before it. */
static const char *const levels[][8] = {
	{"OR"}, {"AND"}, {"<>", "!=", "<=", ">=", "=", "<", ">"}, {"+", "-"}, {"*", "/", "\\"}};

static Term *read_level(Scanner *scanner, int level);

static bool
is_name_byte(char c)
{
	return IS_HIGHBIT_SET(c) || isalnum((unsigned char) c) || c == '_' || c == '$' || c == '#';
}

static int
name_length(const char *at)
{
	int length = 0;

	while (is_name_byte(at[length]) && lexer_blank_length(at + length) == 0)
		length++;
	return length;
}

static char
peek(Scanner *scanner)
{
	for (;;)
	{
		const char *at = scanner->at;

		if (at[0] == '-' && at[1] == '-')
			scanner->at += strcspn(at, "\r\n");
		else if (*at == '\r' || *at == '\n' || *at == '&')
			scanner->at++;
		else if (*at != ',' && lexer_blank_length(at) > 0)
			scanner->at += lexer_blank_length(at);
		else
			return *at;
		scanner->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
	}
}

/* What stands next, for a message. */
static Token
next_token(Scanner *scanner)
{
	int sign = peek(scanner) == '@';

	return (Token){.kind = *scanner->at ? TOKEN_WORD : TOKEN_TEXT_END,
				   .text = pnstrdup(scanner->at, Max(sign + name_length(scanner->at + sign), 1)),
				   .line = scanner->line};
}

static void __attribute__((noreturn)) expected(Scanner *scanner, const char *what)
{
	Token token = next_token(scanner);

	reader_fail(scanner->reader, &token, NULL, "expected %s, found %s", what, token_shown(&token));
}

static bool
accept_text(Scanner *scanner, const char *text)
{
	int length = (int) strlen(text);

	if (peek(scanner) == '\0' || pg_strncasecmp(scanner->at, text, length) != 0 ||
		(is_name_byte(text[length - 1]) && name_length(scanner->at + length) > 0))
		return false;
	scanner->at += length;
	return true;
}

static Term *
make_term(Scanner *scanner, TermKind kind, const char *text, List *arguments)
{
	MemoryContext caller;
	Term *term;

	if (++scanner->terms > MOST_TERMS)
		reader_fail(scanner->reader, &(Token){.line = scanner->line}, NULL,
					"an expression has more than %d parts", MOST_TERMS);
	caller = MemoryContextSwitchTo(scanner->reader->rules->context);
	term = term_create(kind, text, list_copy(arguments));
	MemoryContextSwitchTo(caller);
	return term;
}

static char *
scan_name(Scanner *scanner)
{
	char *name = pnstrdup(scanner->at, name_length(scanner->at));

	scanner->at += strlen(name);
	return name;
}

static char *
scan_quoted(Scanner *scanner)
{
	char quote = *scanner->at++;
	StringInfo text = makeStringInfo();

	while (*scanner->at != quote || *++scanner->at == quote)
	{
		if (*scanner->at == '\0' || *scanner->at == '\r' || *scanner->at == '\n')
			reader_fail(scanner->reader, &(Token){.line = scanner->line}, NULL,
						"a quote is not closed on its line");
		appendStringInfoChar(text, *scanner->at++);
	}
	return text->data;
}

static Term *
read_number(Scanner *scanner, const char *sign)
{
	const char *start = scanner->at;

	scanner->at += strspn(scanner->at, DIGITS);
	if (*scanner->at == '.')
		scanner->at += 1 + strspn(scanner->at + 1, DIGITS);
	if (name_length(scanner->at) > 0)
		expected(scanner, "the end of the number");
	return make_term(scanner, TERM_NUMBER,
					 psprintf("%s%.*s", sign, (int) (scanner->at - start), start), NIL);
}

static Term *
read_column(Scanner *scanner)
{
	bool is_quoted = peek(scanner) == '"';
	Token token = next_token(scanner);
	char *name = is_quoted ? scan_quoted(scanner) : scan_name(scanner);

	if (*name == '\0')
		expected(scanner, "a column, a number, a string or a function");
	if (!is_quoted && *name == '#')
		reader_fail(scanner->reader, &token, "Define it first, with MACRO.", "unknown macro %s",
					token_shown(&token));
	if (!is_quoted && has_curly_quote(name, strlen(name)))
		reader_fail(scanner->reader, &token, "Replace the typographic quotes with straight ones.",
					"expected a column, found %s", token_shown(&token));
	if (strlen(name) >= NAMEDATALEN)
		reader_fail(scanner->reader, &token, NULL, "a column's name is longer than %d bytes",
					NAMEDATALEN - 1);
	return make_term(scanner, TERM_COLUMN,
					 is_quoted ? name : downcase_identifier(name, (int) strlen(name), false, false),
					 NIL);
}

static Term *
read_keyword(Scanner *scanner, const RowFunction *function)
{
	Token token = next_token(scanner);
	const char *word = asc_toupper(token.text, strlen(token.text));

	if (name_length(scanner->at) == 0 || strstr(function->words, psprintf(" %s ", word)) == NULL)
		expected(scanner, psprintf("one of%sin @%s", function->words, function->name));
	return make_term(scanner, TERM_WORD, asc_toupper(scan_name(scanner), strlen(word)), NIL);
}

static Term *
read_argument(Scanner *scanner, const RowFunction *function, int number)
{
	switch (function_argument(function, number))
	{
		case ARGUMENT_WORD:
			return read_keyword(scanner, function);
		case ARGUMENT_COLUMN:
			return read_column(scanner);
		case ARGUMENT_STRING:
			if (!is_quote(peek(scanner)))
				expected(scanner, psprintf("a string in @%s", function->name));
			scanner->has_old_quotes |= *scanner->at == '"';
			return make_term(scanner, TERM_STRING, scan_quoted(scanner), NIL);
		default:
			return read_level(scanner, 0);
	}
}

static void
list_columns(const void *term)
{
	(void) term_columns(term);
}

/* What was stored has been checked, and the output plugin cannot have a subtransaction. */
static const char *
fault_of_call(const Scanner *scanner, const Term *call, const RowFunction *function)
{
	const Term *first = call->arguments ? linitial(call->arguments) : NULL;
	const ErrorData *error;

	if (first == NULL || scanner->reader->params->origin == PARAMS_STORED)
		return NULL;
	if (term_is(call, TERM_CALL, "SQL") && (error = subtransaction_try(list_columns, call)) != NULL)
		return error->message;
	if (term_is(call, TERM_CALL, "GETENV") && environment_key(call->arguments) == ENVIRONMENT_NONE)
		return psprintf("%s is not known here",
						params_string(((const Term *) llast(call->arguments))->text));
	if (term_is(call, TERM_CALL, "TOKEN") && scanner->reader->rules->kind == PROCESS_EXTRACT)
		return "only a replicat can read a token";
	if (term_is(call, TERM_CALL, "DATEDIFF") && pg_strcasecmp(first->text, "DD") != 0 &&
		pg_strcasecmp(first->text, "SS") != 0)
		return "the unit must be 'DD' or 'SS'";
	if (term_is(call, TERM_CALL, "RANGE") && first->kind == TERM_NUMBER &&
		((const Term *) lsecond(call->arguments))->kind == TERM_NUMBER &&
		(strtod(first->text, NULL) < 1 ||
		 strtod(first->text, NULL) > strtod(((const Term *) lsecond(call->arguments))->text, NULL)))
		return "the range must be from 1 to the number of ranges";
	foreach_ptr (const Term, argument, term_is(call, TERM_CALL, "DATE") ? call->arguments : NIL)
		if (function_argument(function, foreach_current_index(argument)) == ARGUMENT_STRING &&
			date_format_fault(argument->text))
			return date_format_fault(argument->text);
	return NULL;
}

static Term *
read_call(Scanner *scanner)
{
	Token token = next_token(scanner);
	const char *name = asc_toupper(token.text + 1, strlen(token.text + 1));
	const RowFunction *function = function_find(name);
	List *arguments = NIL;
	const char *fault;
	Term *call;

	if (function_refusal(name) != NULL)
		reader_refuse(scanner->reader, &token, function_refusal(name));
	if (function == NULL)
		reader_fail(scanner->reader, &token, hint_nearest(token.text, function_names(), false),
					"unknown function %s", token_shown(&token));
	scanner->at += strlen(token.text);
	if (!accept_text(scanner, "("))
		expected(scanner, psprintf("\"(\" after @%s", name));
	while (!accept_text(scanner, ")"))
	{
		if (arguments != NIL && !accept_text(scanner, ","))
			expected(scanner, "\",\" or \")\"");
		arguments = lappend(arguments, read_argument(scanner, function, list_length(arguments)));
	}
	if (!function_takes(function, list_length(arguments)))
		reader_fail(scanner->reader, &token, NULL, "@%s cannot have %d argument%s", name,
					list_length(arguments), list_length(arguments) == 1 ? "" : "s");
	call = make_term(scanner, TERM_CALL, name, arguments);
	if ((fault = fault_of_call(scanner, call, function)) != NULL)
		reader_fail(scanner->reader, &token, NULL, "in @%s: %s", name, fault);
	return call;
}

static bool
at_number(Scanner *scanner)
{
	return isdigit((unsigned char) peek(scanner)) ||
		   (*scanner->at == '.' && isdigit((unsigned char) scanner->at[1]));
}

static bool
at_string(const Scanner *scanner)
{
	const char *at = scanner->at;

	return *at == '\'' ||
		   (*at == '"' && (scanner->has_old_quotes || (at[1] == '"' && at[2] != '"')));
}

static Term *
read_operand(Scanner *scanner)
{
	Term *term;

	CHECK_FOR_INTERRUPTS();
	if (++scanner->depth > DEEPEST)
		reader_fail(scanner->reader, &(Token){.line = scanner->line}, NULL,
					"an expression is nested more than %d deep", DEEPEST);
	(void) accept_text(scanner, "+");
	if (accept_text(scanner, "-"))
		term = at_number(scanner) ? read_number(scanner, "-")
								  : make_term(scanner, TERM_OPERATOR, "-",
											  list_make2(make_term(scanner, TERM_NUMBER, "0", NIL),
														 read_operand(scanner)));
	else if (accept_text(scanner, "("))
	{
		term = read_level(scanner, 0);
		if (!accept_text(scanner, ")"))
			expected(scanner, "an operator or \")\"");
	}
	else if (at_number(scanner))
		term = read_number(scanner, "");
	else if (at_string(scanner))
		term = make_term(scanner, TERM_STRING, scan_quoted(scanner), NIL);
	else if (*scanner->at == '@')
		term = read_call(scanner);
	else if (accept_text(scanner, "BEFORE."))
		term = make_term(scanner, TERM_CALL, "BEFORE", list_make1(read_column(scanner)));
	else if (accept_text(scanner, "TRUE"))
		term = make_term(scanner, TERM_STRING, "true", NIL);
	else if (accept_text(scanner, "FALSE"))
		term = make_term(scanner, TERM_STRING, "false", NIL);
	else if (accept_text(scanner, "NULL"))
		reader_fail(scanner->reader, &(Token){.line = scanner->line},
					"Test for it with = @NULL, and make it with @COLSTAT (NULL).",
					"NULL is no value here");
	else
		term = read_column(scanner);
	scanner->depth--;
	return term;
}

static const char *
accept_operator(Scanner *scanner, int level)
{
	for (const char *const *symbol = levels[level]; *symbol != NULL; symbol++)
		if (accept_text(scanner, *symbol))
			return strcmp(*symbol, "!=") == 0 ? "<>" : *symbol;
	return NULL;
}

static Term *
read_right_side(Scanner *scanner, const char *symbol, int level)
{
	static const char *const states[] = {"@NULL", "@PRESENT", "@ABSENT"};

	for (size_t i = 0; i < lengthof(states); i++)
		if ((strcmp(symbol, "=") == 0 || strcmp(symbol, "<>") == 0) &&
			accept_text(scanner, states[i]))
			return make_term(scanner, TERM_WORD, states[i], NIL);
	return read_level(scanner, level + 1);
}

static Term *
read_level(Scanner *scanner, int level)
{
	const char *symbol;
	Term *term;

	if (level == lengthof(levels))
		return read_operand(scanner);
	term = read_level(scanner, level + 1);
	while ((symbol = accept_operator(scanner, level)) != NULL)
		term = make_term(scanner, TERM_OPERATOR, symbol,
						 list_make2(term, read_right_side(scanner, symbol, level)));
	return term;
}

int
operator_level(const char *symbol)
{
	for (int level = 0; level < (int) lengthof(levels); level++)
		for (const char *const *known = levels[level]; *known != NULL; known++)
			if (strcmp(*known, symbol) == 0)
				return level;
	elog(ERROR, "unknown operator %s", symbol);
}

const Term *
read_term(Reader *reader, bool is_operand)
{
	Lexer *lexer = &reader->lexer;
	Scanner scanner = {reader, lexer->next - strlen(lexer->token.text), lexer->token.line,
					   .has_old_quotes = reader->has_old_quotes};
	const Term *term = is_operand ? read_operand(&scanner) : read_level(&scanner, 0);

	lexer_resume(lexer, scanner.at, scanner.line);
	return term;
}
