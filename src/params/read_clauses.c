/*
 * read_clauses.c
 *		INCLUDE and EXCLUDE clauses, and the DDL and DDLSUBST parameters.
 *
 * A clause's parts may come in any order, each once, and are written in one fixed order.
 */
#include "postgres.h"

#include "utils/formatting.h"
#include "utils/memutils.h"

#include "ddl/words.h"
#include "params/reader.h"
#include "util/text.h"

typedef enum Part
{
	PART_MAPPED,
	PART_UNMAPPED,
	PART_OTHER,
	PART_ALL,
	PART_OPTYPE,
	PART_OBJTYPE,
	PART_OBJNAME,
	PART_INSTR,
	PART_INSTRWORDS,
	PART_INSTRCOMMENTS,
	PART_INSTRCOMMENTSWORDS,
	PART_SOURCECATALOG,
	PART_EVENTACTIONS,
	PART_COUNT
} Part;

static const char *const part_names[] = {"MAPPED",
										 "UNMAPPED",
										 "OTHER",
										 "ALL",
										 "OPTYPE",
										 "OBJTYPE",
										 "OBJNAME",
										 "INSTR",
										 "INSTRWORDS",
										 "INSTRCOMMENTS",
										 "INSTRCOMMENTSWORDS",
										 "SOURCECATALOG",
										 "EVENTACTIONS",
										 NULL};

/* Oracle's and SQL's other words for an object type, each followed by ours. */
static const char *const objtype_synonyms[][2] = {
	{"USER", "ROLE"}, {"GROUP", "ROLE"}, {"SNAPSHOT", "MATERIALIZED VIEW"}};

/* In upper case, with one blank between words. */
static const char *
normal_type(const char *written)
{
	char *type = lexer_plain_blanks(asc_toupper(written, strlen(written)));
	char *out = type;

	for (const char *at = type; *at != '\0'; at++)
	{
		if (strchr(" \t_", *at) == NULL)
			*out++ = *at;
		else if (out > type && at[1] != '\0' && strchr(" \t_", at[1]) == NULL)
			*out++ = ' ';
	}
	*out = '\0';
	return type;
}

static const char *
without_synonym(const char *type)
{
	for (size_t i = 0; i < lengthof(objtype_synonyms); i++)
	{
		if (strcmp(type, objtype_synonyms[i][0]) == 0)
			return objtype_synonyms[i][1];
	}
	return type;
}

static const char *
read_type(Reader *reader, Part part, List *valid)
{
	Token token = reader->lexer.token;
	const char *type = normal_type(read_word(
		reader, part == PART_OPTYPE ? "an operation after OPTYPE" : "a type after OBJTYPE"));

	if (part == PART_OBJTYPE)
		type = without_synonym(type);
	if (!text_is_listed(valid, type))
		reader_fail(reader, &token, hint_nearest(type, valid, true), "%s %s can never match",
					part_names[part], token_shown(&token));
	return type;
}

/* One value, or several in parentheses.  Returns their text. */
static const char *
read_types(Reader *reader, Part part, List **types)
{
	List *valid = part == PART_OPTYPE ? ddl_optypes() : ddl_objtypes();
	bool listed = reader_accept_token(reader, TOKEN_OPEN);
	StringInfoData text;

	do
	{
		const char *type = read_type(reader, part, valid);

		if (!text_is_listed(*types, type))
			reader_append(reader, types, reader_keep(reader, type));
	} while (listed && !reader_at_end(reader) && reader->lexer.token.kind != TOKEN_CLOSE);
	if (listed)
		reader_expect_token(reader, TOKEN_CLOSE, "\")\"");

	initStringInfo(&text);
	foreach_ptr (const char, type, *types)
	{
		bool bare = part == PART_OPTYPE && strchr(type, ' ') == NULL;

		appendStringInfo(&text, "%s%s", text.len > 0 ? ", " : "",
						 bare ? type : params_string(type));
	}
	return list_length(*types) > 1 ? psprintf("(%s)", text.data) : text.data;
}

/* Blanks separate the words, except between double quotes.  They are cut apart in place. */
static void
split_words(const Reader *reader, const Token *token, char *text, List **words)
{
	while (*(text += strspn(text, " \t")) != '\0')
	{
		bool quoted = *text == '"';
		size_t length = quoted ? strcspn(++text, "\"") : strcspn(text, " \t");

		if (quoted && text[length] == '\0')
			reader_fail(reader, token, NULL, "a double quote in %s is not closed",
						token_shown(token));
		if (length > 0)
			reader_append(reader, words, text);
		text += length;
		if (*text != '\0')
			*text++ = '\0';
	}
}

static const char *
read_search(Reader *reader, Part part, Clause *clause)
{
	Token token = reader->lexer.token;
	const char *text =
		lexer_plain_blanks(read_string(reader, psprintf("a string after %s", part_names[part])));
	List **needles = part <= PART_INSTRWORDS ? &clause->in_code : &clause->in_comments;
	char *folded = reader_keep(reader, text_fold(text));
	int before = list_length(*needles);

	if (part == PART_INSTRWORDS || part == PART_INSTRCOMMENTSWORDS)
		split_words(reader, &token, folded, needles);
	else if (*text != '\0')
		reader_append(reader, needles, folded);
	if (list_length(*needles) == before)
		reader_fail(reader, &token, NULL, "expected text to search for after %s, found %s",
					part_names[part], token_shown(&token));
	return params_string(text);
}

static const char *
read_objname(Reader *reader, Clause *clause)
{
	Token token = reader->lexer.token;
	NamePattern *pattern = reader_alloc(reader, sizeof(NamePattern));

	*pattern = read_pattern(reader, "a name after OBJNAME", 1);
	check_database(reader, &token, pattern->database, reader->rules->compiled->database);
	clause->objname = pattern;
	return pattern_text(pattern);
}

static const char *
read_catalog(Reader *reader, Clause *clause)
{
	Token token = reader->lexer.token;

	clause->catalog = linitial(read_globs(reader, "a database name", 1, 1));
	check_database(reader, &token, clause->catalog, reader->params->source_database);
	return glob_text(clause->catalog);
}

/* NULL if none of them does anything. */
static const char *
read_clause_actions(Reader *reader, Clause *clause)
{
	if (clause->exclude || !token_is(&reader->keyword, "DDL"))
		reader_fail(reader, &reader->lexer.previous, NULL,
					"EVENTACTIONS belongs in an INCLUDE clause of DDL");
	clause->actions = read_actions(reader, true);
	return clause->actions != 0 ? strchr(actions_text(clause->actions), '(') : NULL;
}

/* Returns the text of its value, which is empty for a scope. */
static const char *
read_part(Reader *reader, Part part, Clause *clause)
{
	static const Scope scopes[] = {
		[PART_MAPPED] = SCOPE_MAPPED, [PART_UNMAPPED] = SCOPE_UNMAPPED, [PART_OTHER] = SCOPE_OTHER};

	if (part == PART_OPTYPE)
		return read_types(reader, part, &clause->optypes);
	if (part == PART_OBJTYPE)
		return read_types(reader, part, &clause->objtypes);
	if (part == PART_OBJNAME)
		return read_objname(reader, clause);
	if (part == PART_SOURCECATALOG)
		return read_catalog(reader, clause);
	if (part == PART_EVENTACTIONS)
		return read_clause_actions(reader, clause);
	if (part > PART_OBJNAME)
		return read_search(reader, part, clause);
	clause->any_scope = part == PART_ALL;
	if (!clause->any_scope)
		clause->scope = scopes[part];
	return "";
}

static const char *
clause_text(const Clause *clause, const char *const *values)
{
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfoString(&text, clause->exclude ? "EXCLUDE" : "INCLUDE");
	if (!clause->any_scope)
		appendStringInfo(&text, " %s", scope_name(clause->scope));
	for (Part part = PART_OPTYPE; part < PART_COUNT; part++)
	{
		if (values[part] != NULL)
			appendStringInfo(&text, " %s %s", part_names[part], values[part]);
	}
	if (strchr(text.data, ' ') == NULL)
		appendStringInfoString(&text, " ALL");
	return text.data;
}

static bool
at_clause(const Reader *reader)
{
	return reader_at(reader, "INCLUDE") || reader_at(reader, "EXCLUDE");
}

void
refuse_stray_part(const Reader *reader)
{
	const Token *token = &reader->lexer.token;

	if (token_is_any(token, part_names) && !token_is(token, "SOURCECATALOG"))
		reader_fail(reader, token, "To continue a clause, end the line before with \"&\".",
					"%s belongs in an INCLUDE or EXCLUDE clause", token_shown(token));
}

static bool
at_clause_end(const Reader *reader)
{
	/* What DDLERROR may hold after its clauses. */
	static const char *const after_clauses[] = {"IGNOREMISSINGOBJECTS", "ABENDONMISSINGOBJECTS",
												"RETRYOP", NULL};

	return reader_at_end(reader) || at_clause(reader) || reader->lexer.token.kind == TOKEN_CLOSE ||
		   token_is_any(&reader->lexer.token, after_clauses);
}

static Clause *
read_clause(Reader *reader)
{
	static const char *const actions[] = {"INCLUDE", "EXCLUDE", NULL};
	const char *values[PART_COUNT] = {0};
	Clause *clause = reader_alloc(reader, sizeof(Clause));

	/* One parameter may hold all the clauses of a text. */
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate clause", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	clause->exclude = reader_choose(reader, actions, "INCLUDE or EXCLUDE") == 1;
	clause->any_scope = true;
	while (!at_clause_end(reader))
	{
		static const char *const idle[] = {"ALLCATALOGS", "ALLOWEMPTYOBJECT", "ALLOWEMPTYOWNER",
										   NULL};
		Token token = reader->lexer.token;
		Part part;
		Part slot;

		if (token_is_any(&token, idle))
		{
			skip_keyword(reader);
			continue;
		}
		part = reader_choose(
			reader, part_names,
			"MAPPED, UNMAPPED, OTHER, ALL, OPTYPE, OBJTYPE, OBJNAME, one of the INSTR forms or another clause");
		slot = Max(part, PART_ALL);
		if (values[slot] != NULL)
			reader_fail(reader, &token, "Start another clause with INCLUDE or EXCLUDE.",
						"%s is a second %s in one clause", token_shown(&token),
						slot == PART_ALL ? "scope" : part_names[part]);
		values[slot] = read_part(reader, part, clause);
	}
	clause->text = reader_keep(reader, clause_text(clause, values));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return clause;
}

static void
add_clause(const Reader *reader, Filter *filter, Clause *clause)
{
	reader_append(reader, clause->exclude ? &filter->excludes : &filter->includes, clause);
}

void
read_filter(Reader *reader, Filter *filter)
{
	while (at_clause(reader))
	{
		Clause *clause = read_clause(reader);

		add_clause(reader, filter, clause);
		reader_write(reader, "%s", clause->text);
	}
}

static bool
same_clauses(List *these, List *those)
{
	ListCell *one;
	ListCell *other;

	forboth (one, these, other, those)
	{
		if (strcmp(((Clause *) lfirst(one))->text, ((Clause *) lfirst(other))->text) != 0)
			return false;
	}
	return list_length(these) == list_length(those);
}

static void
check_repeated_ddl(const Reader *reader, List *clauses)
{
	const Filter *earlier = &reader->rules->compiled->ddl;
	Filter filter = {0};

	foreach_ptr (Clause, clause, clauses)
		add_clause(reader, &filter, clause);
	if (!same_clauses(filter.includes, earlier->includes) ||
		!same_clauses(filter.excludes, earlier->excludes))
		reader_fail(reader, &reader->keyword,
					"Put all the clauses in one DDL parameter, or add one with ddlgate.add_rule().",
					"a second DDL parameter differs from the first, and only one is allowed");
	list_free(filter.includes);
	list_free(filter.excludes);
}

static void
add_ddl_rule(Reader *reader, Clause *clause)
{
	RuleSet *rules = reader->rules;
	CompiledRules *compiled = rules->compiled;

	add_clause(reader, &compiled->ddl, clause);
	reader_write(reader, "DDL %s", clause->text);
	reader_define(reader);
	rules->options.captures_ddl = rules->kind == PROCESS_EXTRACT;
	if (clause->actions != 0)
		reader_append(reader, &compiled->events, clause);
	if (!clause->exclude || !text_is_listed(clause->optypes, "TRUNCATE"))
		return;
	reader_append(reader, &compiled->truncate_excludes, clause);
	if (clause_searches_text(clause))
		reader_tell(reader, WARNING, &reader->keyword,
					"truncates travel without their text, so \"%s\" stops none", clause->text);
}

/* Each clause is a rule of its own, so this leaves nothing in out. */
void
read_ddl(Reader *reader, const Keyword *keyword)
{
	static const Clause everything = {.any_scope = true, .text = "INCLUDE ALL"};
	const Filter *earlier = &reader->rules->compiled->ddl;
	List *clauses = reader_at_end(reader) ? list_make1(unconstify(Clause *, &everything)) : NIL;

	while (!reader_at_end(reader))
		clauses = lappend(clauses, read_clause(reader));
	resetStringInfo(&reader->out);
	if (reader->params->origin == PARAMS_WRITTEN &&
		(earlier->includes != NIL || earlier->excludes != NIL))
	{
		check_repeated_ddl(reader, clauses);
		return;
	}
	reader->ddl = reader->keyword;
	foreach_ptr (Clause, clause, clauses)
		add_ddl_rule(reader, clause);
}

void
read_ddlsubst(Reader *reader, const Keyword *keyword)
{
	Substitution *rule = reader_alloc(reader, sizeof(Substitution));
	Token token = reader->lexer.token;
	const char *search = read_string(reader, "a string after DDLSUBST");

	if (*search == '\0')
		reader_fail(reader, &token, NULL, "expected text to replace after DDLSUBST, found %s",
					token_shown(&token));
	reader_expect(reader, "WITH");
	rule->search = reader_keep(reader, text_fold(search));
	rule->replacement = read_string(reader, "a string after WITH");
	reader_write(reader, "%s WITH %s", params_string(search), params_string(rule->replacement));
	read_filter(reader, &rule->filter);
	rule->text = reader_define(reader);
	reader_append(reader, &reader->rules->compiled->substitutions, rule);
}
