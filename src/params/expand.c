/*
 * expand.c
 *		Macros, OBEY and INCLUDE.
 *
 * They are replaced in the text before it is read, and marks say where each stretch of lines came
 * from.  A word that names no macro stays, so a text without any comes out as it went in.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/formatting.h"
#include "utils/hsearch.h"

#include "params/expand.h"
#include "params/files.h"
#include "params/lexer.h"
#include "params/params.h"
#include "util/text.h"

#define DEEPEST 16
#define MOST_EXPANSIONS 100000
#define MOST_PARAMETERS 99
#define MOST_READ_BYTES (4 * PARAMS_MAX_BYTES)

typedef struct Place
{
	int outer_line;	  /* of the text as written */
	const char *file; /* NULL for that text */
	int line;
	const char *macro; /* may be NULL */
} Place;

typedef struct Mark
{
	int first_line; /* of the expansion */
	Place place;
} Mark;

typedef struct Macro
{
	char name[NAMEDATALEN]; /* in lower case, without the macro character */
	List *parameters;
	const char *body;
	Place place;
	int last_line;
} Macro;

/* A text that is being expanded. */
typedef struct Input
{
	const char *at;
	Place place;
	const Macro *macro;
	List *arguments; /* of char * */
	int depth;
} Input;

typedef struct Expander
{
	Expansion *result;
	StringInfo out;
	bool is_in_argument; /* out is not the result */
	int line;
	char sign;
	HTAB *macros;
	int expansions;
	size_t read;
	List **problems;
} Expander;

static void expand(Expander *expander, Input *input);

static char *
place_text(Place place)
{
	if (place.file == NULL && place.macro == NULL)
		return psprintf("line %d", place.line);
	return psprintf("line %d, at line %d%s%s", place.outer_line, place.line,
					place.file ? psprintf(" of file \"%s\"", place.file) : "",
					place.macro ? psprintf(" in macro %s", place.macro) : "");
}

char *
expansion_place(const Expansion *expansion, int line)
{
	int low = 0;
	Mark mark;

	for (int high = list_length(expansion->marks); high - low > 1;)
	{
		int middle = (low + high) / 2;

		*(((const Mark *) list_nth(expansion->marks, middle))->first_line <= line ? &low : &high) =
			middle;
	}
	mark = *(const Mark *) list_nth(expansion->marks, low);
	mark.place.line += line - mark.first_line;
	return place_text(mark.place);
}

static void
add_mark(const Expander *expander, Place place, int later)
{
	Mark *mark;

	if (expander->is_in_argument)
		return;
	while (expander->result->marks != NIL &&
		   ((const Mark *) llast(expander->result->marks))->first_line >= expander->line + later)
		expander->result->marks = list_delete_last(expander->result->marks);
	mark = palloc(sizeof(Mark));
	place.line += later;
	*mark = (Mark){expander->line + later, place};
	expander->result->marks = lappend(expander->result->marks, mark);
}

/* Returns only if problems are being listed. */
static void
complain(const Expander *expander, Place place, const char *message)
{
	Problem *problem = palloc(sizeof(Problem));

	*problem = (Problem){ERROR, psprintf("%s: %s", place_text(place), message)};
	if (expander->problems == NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("%s", problem->message));
	*expander->problems = lappend(*expander->problems, problem);
}

static void __attribute__((noreturn)) refuse_size(Place place, const char *what)
{
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("%s: macros and files %s", place_text(place), what));
}

static bool
ends_line(const char *at)
{
	return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

static const char *
past_blanks(const char *at)
{
	while (lexer_blank_length(at) > 0)
		at += lexer_blank_length(at);
	return at;
}

static int
word_length(const char *at)
{
	int length = 0;

	while (at[length] == '_' || isalnum((unsigned char) at[length]) ||
		   (IS_HIGHBIT_SET(at[length]) && lexer_blank_length(at + length) == 0))
		length++;
	return length;
}

static bool
at_word(const char *at, const char *word)
{
	return word_length(at) == (int) strlen(word) && pg_strncasecmp(at, word, strlen(word)) == 0;
}

static bool
at_comment(const char *at)
{
	return at[0] == '-' && at[1] == '-';
}

static bool
at_line_end(const char *at)
{
	return *at == '\0' || *at == '\r' || *at == '\n' || at_comment(at);
}

/* The length of the comment, quoted text, word or single byte that stands there. */
static size_t
piece_length(const char *at)
{
	size_t length = is_quote(*at) ? 1 + strcspn(at + 1, *at == '"' ? "\"\r\n" : "'\r\n") : 0;

	if (length > 0)
		return length + (at[length] == *at);
	return at_comment(at) ? strcspn(at, "\r\n")
						  : (size_t) Max(Max(word_length(at), lexer_blank_length(at)), 1);
}

static void
advance(Input *input, size_t length)
{
	for (; length > 0; length--)
		input->place.line += ends_line(input->at++);
	if (input->depth == 0)
		input->place.outer_line = input->place.line;
}

static void
skip_space(Input *input)
{
	while (*input->at != '\0' &&
		   (at_line_end(input->at) || *input->at == '&' || lexer_blank_length(input->at) > 0))
		advance(input, piece_length(input->at));
}

static void
emit(Expander *expander, const Input *input, const char *text, size_t length)
{
	if (expander->out->len + length > PARAMS_MAX_BYTES)
		refuse_size(input->place, "make more than 4 MB of text");
	for (size_t i = 0; i < length && !expander->is_in_argument; i++)
		expander->line += ends_line(text + i);
	appendBinaryStringInfo(expander->out, text, (int) length);
}

/* The name after the macro character, which it takes; NULL if there is none. */
static char *
take_name(const Expander *expander, Input *input)
{
	int length = *input->at == expander->sign ? word_length(input->at + 1) : 0;
	char *name = length > 0 && length < NAMEDATALEN ? asc_tolower(input->at + 1, length) : NULL;

	advance(input, name ? length + 1 : 0);
	return name;
}

static bool
take_text(Input *input, const char *text)
{
	skip_space(input);
	if (word_length(text) > 0 ? !at_word(input->at, text) : *input->at != *text)
		return false;
	advance(input, strlen(text));
	return true;
}

/* Without the space around it, so that a call can stand within a line.  NULL if it has no end. */
static const char *
take_body(Input *input, Place *place)
{
	const char *start;
	const char *end;
	bool starts_line = true;

	skip_space(input);
	*place = input->place;
	for (start = end = input->at; *input->at != '\0'; advance(input, piece_length(input->at)))
	{
		const char *next = past_blanks(input->at + word_length(input->at));
		bool is_space = at_line_end(input->at) || lexer_blank_length(input->at) > 0;

		if (at_word(input->at, "END") && (*next == ';' || (starts_line && at_line_end(next))))
		{
			advance(input, next - input->at + (*next == ';'));
			return pnstrdup(start, end - start);
		}
		starts_line = ends_line(input->at) || (starts_line && is_space);
		end = is_space ? end : input->at + piece_length(input->at);
	}
	return NULL;
}

static const char *
take_definition(Expander *expander, Input *input, Macro *macro)
{
	char *name = take_name(expander, input);

	if (name == NULL)
		return "expected a macro's name";
	strlcpy(macro->name, name, sizeof(macro->name));
	if (take_text(input, "PARAMS"))
	{
		if (!take_text(input, "("))
			return "expected \"(\" after PARAMS";
		while (!take_text(input, ")"))
		{
			if ((name = take_name(expander, input)) == NULL ||
				list_length(macro->parameters) == MOST_PARAMETERS)
				return psprintf("expected at most %d parameters that start with \"%c\", and \")\"",
								MOST_PARAMETERS, expander->sign);
			macro->parameters = lappend(macro->parameters, name);
		}
	}
	if (!take_text(input, "BEGIN"))
		return "expected BEGIN in a MACRO";
	return (macro->body = take_body(input, &macro->place)) == NULL ? "a MACRO has no END" : NULL;
}

static void
define(Expander *expander, Input *input)
{
	Place place = input->place;
	Macro macro = {0};
	const char *problem = take_definition(expander, input, &macro);

	macro.last_line = input->place.line;
	if (problem != NULL)
		complain(expander, place, problem);
	else
		*(Macro *) hash_search(expander->macros, macro.name, HASH_ENTER, NULL) = macro;
}

/* After it, the rest of the caller's line is still blamed on what was put in. */
static void
insert(Expander *expander, const Input *caller, Input inner)
{
	CHECK_FOR_INTERRUPTS();
	inner.depth = caller->depth + 1;
	if (inner.depth > DEEPEST)
		refuse_size(inner.place, "are nested more than 16 deep");
	expander->read += strlen(inner.at);
	if (++expander->expansions > MOST_EXPANSIONS || expander->read > MOST_READ_BYTES)
		refuse_size(inner.place, "are used more than 100,000 times, or for more than 16 MB");
	add_mark(expander, inner.place, 0);
	expand(expander, &inner);
	add_mark(expander, caller->place, 1);
}

/* Braces keep commas in one argument. */
static char *
take_argument(Expander *expander, Input *input)
{
	Expander apart = *expander;
	Input argument = *input;
	StringInfo text = makeStringInfo();
	int depth = 0;

	for (; *input->at != '\0' && (depth > 0 || strchr(",)", *input->at) == NULL);
		 advance(input, piece_length(input->at)))
	{
		bool is_brace = (*input->at == '{' && depth == 0) || (*input->at == '}' && depth == 1);

		depth += (strchr("({", *input->at) != NULL) - (strchr(")}", *input->at) != NULL);
		if (at_line_end(input->at) || is_brace)
			appendStringInfoChar(text, ' ');
		else
			appendBinaryStringInfo(text, input->at, (int) piece_length(input->at));
	}
	while (text->len > 0 && isspace((unsigned char) text->data[text->len - 1]))
		text->data[--text->len] = '\0';
	argument.at = text->data + strspn(text->data, " \t");
	apart.out = makeStringInfo();
	apart.is_in_argument = true;
	insert(&apart, input, argument);
	expander->expansions = apart.expansions;
	expander->read = apart.read + apart.out->len;
	return apart.out->data;
}

/* Whether what comes next is a password, or may be. */
static bool
awaits_secret(const StringInfoData *out)
{
	int start = out->len;

	while (start > 0 && out->len - start < NAMEDATALEN && out->data[start - 1] != '\n')
		start--;
	return lexer_find_secret(out->data + start, out->len - start) != NULL;
}

static void
note_secret_body(Expansion *result, const Macro *macro)
{
	if (macro->place.file == NULL && !bms_is_member(macro->last_line, result->secret_lines))
		result->secret_lines =
			bms_add_range(result->secret_lines, macro->place.line, macro->last_line);
}

static void
call(Expander *expander, Input *input, const Macro *macro)
{
	const char *name = psprintf("%c%s", expander->sign, macro->name);
	const char *open = input->at + strspn(input->at, " \t");
	Input body = {macro->body, macro->place, macro};
	Place place = input->place;
	int start = expander->out->len;

	if (*open == '(' && (macro->parameters != NIL || open[1 + strspn(open + 1, " \t")] == ')'))
	{
		advance(input, open - input->at);
		do
		{
			advance(input, 1);
			body.arguments = lappend(body.arguments, take_argument(expander, input));
		} while (*input->at == ',');
		if (!take_text(input, ")"))
		{
			complain(expander, place, psprintf("the call of %s has no \")\"", name));
			return;
		}
	}
	if (macro->parameters != NIL && list_length(body.arguments) != list_length(macro->parameters))
	{
		complain(expander, place,
				 psprintf("macro %s takes %d arguments, not %d", name,
						  list_length(macro->parameters), list_length(body.arguments)));
		return;
	}
	body.place.outer_line = place.outer_line;
	body.place.macro = name;
	if (awaits_secret(expander->out))
		note_secret_body(expander->result, macro);
	insert(expander, input, body);
	if (lexer_find_secret(expander->out->data + start, expander->out->len - start) &&
		!text_is_listed(expander->result->secret_macros, macro->name))
		expander->result->secret_macros =
			lappend(expander->result->secret_macros, pstrdup(macro->name));
}

static bool
take_macro(Expander *expander, Input *input)
{
	Input rest = *input;
	const char *name = take_name(expander, &rest);
	int position = name && input->macro ? name_position(input->macro->parameters, name) : -1;
	const Macro *macro = name ? hash_search(expander->macros, name, HASH_FIND, NULL) : NULL;

	if (position < 0 && macro == NULL)
		return false;
	*input = rest;
	if (position >= 0)
		emit(expander, input, list_nth(input->arguments, position),
			 strlen(list_nth(input->arguments, position)));
	else
		call(expander, input, macro);
	return true;
}

/* The name must be all that follows, which tells OBEY from a column and INCLUDE from a clause. */
static bool
take_file(Expander *expander, Input *input, const char *name, bool needs_path)
{
	size_t length = is_quote(*name) ? piece_length(name) : strcspn(name, " \t\r\n;,=()&");
	const char *end = past_blanks(name + length);
	const char *problem;
	Input file = {.place = {input->place.outer_line, .line = 1}};

	end = *end == ';' ? past_blanks(end + 1) : end;
	file.place.file =
		is_quote(*name) ? pnstrdup(name + 1, Max(length, 2) - 2) : pnstrdup(name, length);
	if (length == 0 || at_comment(name) || !at_line_end(end) ||
		(needs_path && !is_quote(*name) && strpbrk(file.place.file, "./\\") == NULL))
		return false;
	advance(input, end - input->at);
	if ((file.at = params_read_file(file.place.file, &problem)) == NULL)
		complain(expander, input->place,
				 psprintf("cannot read file \"%s\": %s", file.place.file, problem));
	else
		insert(expander, input, file);
	return true;
}

static bool
take_directive(Expander *expander, Input *input)
{
	const char *word = past_blanks(input->at);
	const char *next = past_blanks(word + word_length(word));
	Input rest = *input;

	advance(&rest, next - input->at);
	if (at_word(word, "OBEY") || at_word(word, "INCLUDE"))
		return next > word + word_length(word) &&
			   take_file(expander, input, next, at_word(word, "INCLUDE"));
	if (at_word(word, "COMMENT"))
	{
		emit(expander, input, input->at, strcspn(input->at, "\r\n"));
		advance(input, strcspn(input->at, "\r\n"));
		return true;
	}
	if (at_word(word, "MACROCHAR") && ispunct((unsigned char) *next) &&
		strchr("'\"(){};=&@*?._-", *next) == NULL)
	{
		expander->sign = *next;
		advance(input, next + 1 - input->at);
		return true;
	}
	skip_space(&rest);
	if (!at_word(word, "MACRO") || *rest.at != expander->sign)
		return false;
	*input = rest;
	define(expander, input);
	add_mark(expander, input->place, 0);
	return true;
}

static void
expand(Expander *expander, Input *input)
{
	bool starts_line = !expander->is_in_argument;
	bool follows_word = false;

	while (*input->at != '\0')
	{
		size_t length = piece_length(input->at);

		if ((starts_line && take_directive(expander, input)) ||
			(!follows_word && take_macro(expander, input)))
		{
			starts_line = false;
			continue;
		}
		starts_line = ends_line(input->at);
		follows_word = word_length(input->at) > 0;
		emit(expander, input, input->at, input->depth > 0 && at_comment(input->at) ? 0 : length);
		advance(input, length);
	}
}

Expansion *
params_expand(const char *text, List **problems)
{
	HASHCTL control = {
		.keysize = NAMEDATALEN, .entrysize = sizeof(Macro), .hcxt = CurrentMemoryContext};
	Expander expander = {palloc0(sizeof(Expansion)), makeStringInfo(), .line = 1, .sign = '#',
						 .problems = problems};
	Input input = {text, {.outer_line = 1, .line = 1}};

	expander.macros =
		hash_create("ddlgate macros", 16, &control, HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
	add_mark(&expander, input.place, 0);
	expand(&expander, &input);
	expander.result->text = expander.out->data;
	return expander.result;
}
