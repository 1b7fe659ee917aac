/*
 * statement_text.c
 *		A statement's own text, cut from the string that the server was given.
 *
 * The text is parsed again, because the tree that the server runs may be analyzed or changed, and
 * its locations count from the start of the whole string.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "parser/parser.h"
#include "parser/scansup.h"
#include "utils/builtins.h"

#include "capture/statement_text.h"
#include "ddl/tokens.h"
#include "secrets/secrets.h"

/* True if it is plain, without scanning, that no comment comes just before the offset. */
static bool
follows_no_comment(const char *source, int offset)
{
	while (offset > 0 && scanner_isspace(source[offset - 1]))
		offset--;
	if (offset == 0)
		return true;
	if (source[offset - 1] != ';')
		return false;
	for (; offset > 1 && source[offset - 1] != '\n'; offset--)
		if (source[offset - 1] == '-' && source[offset - 2] == '-')
			return false;
	return true;
}

/* From version 18 a statement starts at its first token; the comments before it are ours too. */
static int
start_with_comments(const char *source, int start)
{
	SqlTokens *before;

	if (PG_VERSION_NUM < 180000 || follows_no_comment(source, start))
		return start;
	before = tokens_scan(pnstrdup(source, start));
	if (before->count == 0)
		return 0;
	return tokens_match(before, before->count - 1, ";") ? before->items[before->count - 1].end
														: start;
}

static char *
cut(const PlannedStmt *planned, const char *source)
{
	int start = Max(planned->stmt_location, 0);
	int end;

	if (planned->stmt_location >= 0 && planned->stmt_len > 0)
		end = start + planned->stmt_len;
	else
		end = (int) strlen(source);
	start = start_with_comments(source, Min(start, end));
	while (start < end && scanner_isspace(source[start]))
		start++;
	while (end > start && scanner_isspace(source[end - 1]))
		end--;
	return pnstrdup(source + start, end - start);
}

bool
text_explain_executes(const ExplainStmt *explain)
{
	bool analyze = false;

	foreach_node (DefElem, option, explain->options)
		if (strcmp(option->defname, "analyze") == 0)
			analyze = defGetBoolean(option);
	return analyze;
}

static char *
without_explain(const char *text)
{
	SqlTokens *tokens = tokens_scan(text);
	int next = 1;

	if (tokens_match(tokens, next, "("))
		next = tokens_partner(tokens, next) + 1;
	else
		next += tokens_match(tokens, next + 1, "verbose") ? 2 : 1;
	return edits_apply(text, edits_add(NIL, tokens->items[0].start, tokens->items[next].start, ""));
}

/* The index of the token that ends a table's name. */
static int
last_token(const SqlTokens *tokens, const RangeVar *table)
{
	return tokens_at(tokens, table->location) + (table->schemaname ? 2 : 0) +
		   (table->catalogname ? 2 : 0);
}

char *
text_with_table(const char *text, const RangeVar *table, const char *schema, const char *name)
{
	SqlTokens *tokens = tokens_scan(text);

	return edits_apply(text,
					   edits_add(NIL, table->location, tokens->items[last_token(tokens, table)].end,
								 quote_qualified_identifier(schema, name)));
}

/* A string of several statements is parsed at once, before any SET in it has run. */
static Node *
parse_as_the_server_did(Frame *frame, const char *text, const Node *executed)
{
	Node *tree = ddl_try_parse(text);
	Node *other;

	if (strchr(text, '\\') == NULL || (tree && (frame->into || equal(tree, executed))))
		return tree;
	standard_conforming_strings = !standard_conforming_strings;
	other = ddl_try_parse(text);
	if (other && (tree == NULL || equal(other, executed)))
	{
		frame->conforming_strings = standard_conforming_strings;
		return other;
	}
	standard_conforming_strings = !standard_conforming_strings;
	return tree;
}

static const char *
parse_if_edited(const char *edited, const char *text, Node **tree)
{
	if (edited != text)
		*tree = ddl_parse(edited);
	return edited;
}

const char *
text_prepare(const char *text, Node **tree, bool ran_here)
{
	if (IsA(*tree, ExplainStmt) && text_explain_executes((ExplainStmt *) *tree))
		text = parse_if_edited(without_explain(text), text, tree);
	else if (ddl_sets_password(*tree))
		text = parse_if_edited(ddl_strip_password(text, *tree), text, tree);
	return ran_here ? parse_if_edited(ddl_pin_session(text, *tree), text, tree) : text;
}

void
text_take(Frame *frame, const PlannedStmt *planned, const char *source)
{
	const Node *executed = planned->utilityStmt;
	const char *text = cut(planned, source);
	Node *tree = parse_as_the_server_did(frame, text, executed);
	const Node *inner = tree && IsA(tree, ExplainStmt) ? ((ExplainStmt *) tree)->query : tree;

	if (inner == NULL || (frame->into ? !IsA(inner, CreateTableAsStmt) && !IsA(inner, SelectStmt)
									  : nodeTag(inner) != nodeTag(executed)))
		return;

	/* The wrapper writes the statement without a schema, and the server adds one to the tree. */
	if (frame->outer && frame->outer->import_schema && IsA(tree, CreateForeignTableStmt))
	{
		const RangeVar *table = ((CreateStmt *) tree)->relation;

		text = text_with_table(text, table, frame->outer->import_schema, table->relname);
		tree = ddl_parse(text);
	}
	frame->text = text_prepare(text, &tree, true);
	frame->tree = tree;
}

/* The parser keeps no trace of GLOBAL. */
bool
text_is_global_temp(const char *text)
{
	SqlTokens *tokens = tokens_scan(text);

	return tokens_match(tokens, 0, "create") && tokens_match(tokens, 1, "global") &&
		   tokens_match(tokens, 3, "table");
}

/* In other systems a global temporary table has a lasting definition, as an unlogged one has. */
const char *
text_as_unlogged(const char *text, const RangeVar *table)
{
	SqlTokens *tokens = tokens_scan(text);
	int name = last_token(tokens, table);
	List *edits = edits_add(NIL, tokens->items[1].start, tokens->items[name].start,
							"UNLOGGED TABLE IF NOT EXISTS ");

	for (int i = name; i < tokens->count; i++)
		if (tokens_match(tokens, i, "on") && tokens_match(tokens, i + 1, "commit"))
			edits =
				edits_add(edits, tokens->items[i].start,
						  tokens->items[i + (tokens_match(tokens, i + 2, "drop") ? 2 : 3)].end, "");
	return edits_apply(text, edits);
}
