/*
 * script.c
 *		pg_dump's script, as statements that both servers understand.
 *
 * The scanner splits it, because the parser would refuse all of it for one statement of a newer
 * version, which the rules may well exclude.  What the script does to its connection becomes the
 * role and settings of each statement that follows.
 */
#include "postgres.h"

#include "common/keywords.h"
#include "miscadmin.h"
#include "parser/scanner.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "ddl/clauses.h"
#include "ddl/tokens.h"
#include "sync/schema/script.h"
#include "wire/record.h"

/* The first version to have NOT NULL as a table constraint. */
#define NOT_NULL_CONSTRAINTS 180000

typedef struct Reader
{
	int source_version;
	const char *role;
	const char *tablespace;
	const char *access_method;
	List *settings; /* for those two, or NIL until they are needed */
	bool created;	/* the latest statement was a CREATE */
	List *statements;
	MemoryContext context; /* of the result: a parse tree lasts for one statement only */
} Reader;

/* How deep the scanner is in parentheses and BEGIN ATOMIC, where a semicolon ends nothing. */
typedef struct Nesting
{
	int parentheses;
	int blocks;
} Nesting;

static bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* pg_dump writes keywords in upper case, and quotes any name that has an upper-case letter. */
static void
follow_nesting(Nesting *nesting, int token, const char *text)
{
	if (token == '(' || token == ')')
		nesting->parentheses += token == '(' ? 1 : -1;
	else if (starts_with(text, "BEGIN ATOMIC") || (nesting->blocks && starts_with(text, "CASE")))
		nesting->blocks++;
	else if (nesting->blocks && starts_with(text, "END"))
		nesting->blocks--;
}

/* Add statements up to the next psql command, and return where that ends; NULL at the end. */
static const char *
split_until_command(const char *script, List **texts)
{
	core_yy_extra_type extra;
	core_yyscan_t scanner = scanner_init(script, &extra, &ScanKeywords, ScanKeywordTokens);
	core_YYSTYPE value;
	Nesting nesting = {0};
	int start = -1;
	int at;
	int token;

	while ((token = core_yylex(&value, &at, scanner)) != 0 && token != '\\')
	{
		if (start < 0)
			start = at;
		follow_nesting(&nesting, token, script + at);
		if (token == ';' && nesting.parentheses == 0 && nesting.blocks == 0)
		{
			*texts = lappend(*texts, pnstrdup(script + start, at - start));
			start = -1;
		}
	}
	scanner_finish(scanner);
	if (start >= 0)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("pg_dump's output breaks off in a statement that starts \"%.40s\"",
					   script + start));
	return token == 0 ? NULL : strchr(script + at, '\n');
}

static List *
with_setting(List *settings, const char *name, const char *value)
{
	Setting *setting = palloc(sizeof(Setting));

	*setting = (Setting){name, value};
	return lappend(settings, setting);
}

List *
script_settings(void)
{
	return with_setting(value_text_settings(), "transform_null_equals", "off");
}

ScriptStatement *
script_statement(const char *text)
{
	ScriptStatement *statement = palloc(sizeof(ScriptStatement));

	*statement = (ScriptStatement){.text = text, .settings = script_settings()};
	return statement;
}

static void
add(Reader *reader, const char *text, Node *tree)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->context);
	ScriptStatement *statement = palloc(sizeof(ScriptStatement));

	if (reader->settings == NIL)
		reader->settings =
			with_setting(with_setting(script_settings(), "default_tablespace", reader->tablespace),
						 "default_table_access_method", reader->access_method);
	*statement = (ScriptStatement){.text = pstrdup(text),
								   .role = reader->role,
								   .settings = reader->settings,
								   .owns_previous = reader->created && statement_new_owner(tree)};
	reader->statements = lappend(reader->statements, statement);
	reader->created = starts_with(text, "CREATE ");
	MemoryContextSwitchTo(caller);
}

static void
follow_set(Reader *reader, VariableSetStmt *set)
{
	const char *value = set->kind == VAR_SET_VALUE ? ExtractSetVariableArgs(set) : NULL;

	if (value)
		value = MemoryContextStrdup(reader->context, value);
	if (strcmp(set->name, "session_authorization") == 0)
		reader->role = value;
	else if (strcmp(set->name, "default_tablespace") == 0)
		reader->tablespace = value;
	else if (strcmp(set->name, "default_table_access_method") == 0)
		reader->access_method = value;
	reader->settings = NIL;
}

/* Blank out an element of a list, with the comma after it, or else the one before. */
static void
blank_element(char *start, size_t length)
{
	char *comma = start + length;

	memset(start, ' ', length);
	if (*comma != ',')
		for (comma = start; isspace((unsigned char) *comma);)
			comma--;
	if (*comma == ',')
		*comma = ' ';
}

/* Take "NOT NULL column" out of the text, and return the ALTER TABLEs that say the same. */
static List *
take_not_nulls(char *text, const CreateStmt *create)
{
	List *alters = NIL;

	foreach_ptr (const Constraint, constraint, create->tableElts)
	{
		const char *column;

		if (!IsA(constraint, Constraint) || constraint->contype != CONSTR_NOTNULL)
			continue;
		column = quote_identifier(strVal(linitial(constraint->keys)));
		blank_element(text + constraint->location, strlen("NOT NULL ") + strlen(column));
		alters = lappend(alters, psprintf("ALTER TABLE ONLY %s ALTER COLUMN %s SET NOT NULL",
										  quote_qualified_identifier(create->relation->schemaname,
																	 create->relation->relname),
										  column));
	}
	return alters;
}

/*
 * pg_dump 18.6 makes up a column option pg_attver for an older server, and no server takes it.
 * False if nothing is left of the statement without it.
 */
static bool
take_attver(char *text, const Node *tree)
{
	const AlterTableCmd *action = statement_sole_action(tree, AT_SetOptions);
	List *options = action ? (List *) action->def : NIL;
	char *start;

	if (options == NIL || strcmp(linitial_node(DefElem, options)->defname, "pg_attver") != 0)
		return true;
	start = text + linitial_node(DefElem, options)->location;
	blank_element(start, strcspn(start, ",)"));
	return list_length(options) > 1;
}

/* A login that is no superuser is not shown a user mapping's options: the source lists those. */
static bool
is_left_out(const Node *tree)
{
	return IsA(tree, SelectStmt) || IsA(tree, CreatedbStmt) || IsA(tree, CreateUserMappingStmt);
}

/* Returns the statements that must follow once the object has its owner. */
static List *
read_statement(Reader *reader, char *text)
{
	Node *tree = ddl_try_parse(text);
	List *later = NIL;

	if (tree && IsA(tree, CreateStmt) && reader->source_version < NOT_NULL_CONSTRAINTS)
		later = take_not_nulls(text, (CreateStmt *) tree);
	if (tree && IsA(tree, VariableSetStmt))
		follow_set(reader, (VariableSetStmt *) tree);
	else if (tree == NULL || (!is_left_out(tree) && take_attver(text, tree)))
		add(reader, text, tree);
	return later;
}

List *
script_read(const char *script, int source_version)
{
	Reader reader = {.source_version = source_version,
					 .tablespace = "",
					 .access_method = "heap",
					 .context = CurrentMemoryContext};
	MemoryContext whole = AllocSetContextCreate(reader.context, "script", ALLOCSET_DEFAULT_SIZES);
	MemoryContext one = AllocSetContextCreate(whole, "statement", ALLOCSET_DEFAULT_SIZES);
	List *texts = NIL;
	List *later = NIL;

	MemoryContextSwitchTo(whole);
	while (script)
		script = split_until_command(script, &texts);
	MemoryContextSwitchTo(one);
	foreach_ptr (char, text, texts)
	{
		CHECK_FOR_INTERRUPTS();
		later = list_concat(later, read_statement(&reader, text));
		for (; later != NIL && !reader.created; later = list_delete_first(later))
			read_statement(&reader, linitial(later));
		if (later == NIL)
			MemoryContextReset(one);
	}
	MemoryContextSwitchTo(reader.context);
	MemoryContextDelete(whole);
	return reader.statements;
}
