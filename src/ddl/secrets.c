/*
 * secrets.c
 *		Taking a role's password out of a statement, and putting a verifier in.
 *
 * The clear text leaves the statement before anything else sees it.  The verifier travels apart
 * and joins only the target's parse tree, so no text that is stored or shown holds either.
 */
#include "postgres.h"

#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "nodes/parsenodes.h"
#include "parser/scanner.h"
#include "utils/acl.h"

#include "ddl/secrets.h"

#define PLACEHOLDER "'" SECRET_MASK "'"

/* Asterisks next to a slash would open or close a comment. */
#define COMMENT_MASK "xxxxxxxx"
#define COMMENT_SYNTAX "/*-\r\n"

/* A shorter password is in most comments by chance, and masking it there would give it away. */
#define SHORTEST_IN_COMMENT 4

typedef struct Span
{
	int start;
	int end;
} Span;

static List **
role_options(Node *tree)
{
	if (IsA(tree, CreateRoleStmt))
		return &((CreateRoleStmt *) tree)->options;
	if (IsA(tree, AlterRoleStmt))
		return &((AlterRoleStmt *) tree)->options;
	return NULL;
}

/* The server refuses a statement with more than one, but only after it was seen here. */
static List *
password_options(Node *tree)
{
	List **options = role_options(tree);
	List *found = NIL;
	ListCell *cell;

	if (options == NULL)
		return NIL;
	foreach (cell, *options)
	{
		DefElem *option = lfirst(cell);

		if (strcmp(option->defname, "password") == 0 && option->arg && *strVal(option->arg))
			found = lappend(found, option);
	}
	return found;
}

bool
ddl_sets_password(Node *tree)
{
	return password_options(tree) != NIL;
}

const char *
ddl_password_role(Node *tree)
{
	if (IsA(tree, CreateRoleStmt))
		return ((CreateRoleStmt *) tree)->role;
	return get_rolespec_name(castNode(AlterRoleStmt, tree)->role);
}

static List *
scan_tokens(const char *text)
{
	core_yy_extra_type extra;
	core_yyscan_t scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
	core_YYSTYPE value;
	List *tokens = NIL;
	int start;

	extra.escape_string_warning = false;
	while (core_yylex(&value, &start, scanner) != 0)
	{
		Span *token = palloc(sizeof(Span));

		/* The scanner ends the token in hand with a zero byte, in its copy of the text. */
		*token = (Span){start, start + (int) strlen(extra.scanbuf + start)};
		tokens = lappend(tokens, token);
	}
	scanner_finish(scanner);
	return tokens;
}

static bool
token_is(const char *text, const Span *token, const char *keyword)
{
	size_t length = token->end - token->start;

	return length == strlen(keyword) && pg_strncasecmp(text + token->start, keyword, length) == 0;
}

/* Find the literal of [ENCRYPTED] PASSWORD 'literal' [UESCAPE 'c'], and make one token of it. */
static Span *
join_literal(const char *text, List **tokens, const DefElem *option)
{
	int at = 0;
	Span *literal;

	while (((Span *) list_nth(*tokens, at))->start < option->location)
		at++;
	at += token_is(text, list_nth(*tokens, at), "encrypted") ? 2 : 1;
	literal = list_nth(*tokens, at);
	if (at + 2 < list_length(*tokens) && token_is(text, list_nth(*tokens, at + 1), "uescape"))
	{
		literal->end = ((Span *) list_nth(*tokens, at + 2))->end;
		*tokens = list_delete_nth_cell(list_delete_nth_cell(*tokens, at + 1), at + 1);
	}
	return literal;
}

/* gap is what stands between two tokens: blanks and comments. */
static const char *
gap_without(const char *gap, const char *secret)
{
	StringInfoData out;
	const char *found;

	if (strlen(secret) < SHORTEST_IN_COMMENT || strstr(gap, secret) == NULL)
		return gap;

	/* Such a match may take in the edge of a comment, so that none of them can be kept. */
	if (strpbrk(secret, COMMENT_SYNTAX) || isspace((unsigned char) secret[0]))
		return " ";

	initStringInfo(&out);
	for (; (found = strstr(gap, secret)) != NULL; gap = found + strlen(secret))
		appendStringInfo(&out, "%.*s" COMMENT_MASK, (int) (found - gap), gap);
	appendStringInfoString(&out, gap);
	return out.data;
}

static void
append_gap(StringInfo out, const char *text, Span span, List *secrets)
{
	const char *gap = pnstrdup(text + span.start, span.end - span.start);
	ListCell *cell;

	foreach (cell, secrets)
		gap = gap_without(gap, lfirst(cell));
	appendStringInfoString(out, gap);
}

static char *
rewrite(const char *text, List *tokens, List *literals, List *secrets)
{
	StringInfoData out;
	ListCell *cell;
	int copied = 0;

	initStringInfo(&out);
	foreach (cell, tokens)
	{
		Span *token = lfirst(cell);

		append_gap(&out, text, (Span){copied, token->start}, secrets);
		if (list_member_ptr(literals, token))
			appendStringInfoString(&out, PLACEHOLDER);
		else
			appendBinaryStringInfo(&out, text + token->start, token->end - token->start);
		copied = token->end;
	}
	append_gap(&out, text, (Span){copied, (int) strlen(text)}, secrets);
	return out.data;
}

char *
ddl_strip_password(const char *text, Node *tree)
{
	List *options = password_options(tree);
	List *literals = NIL;
	List *secrets = NIL;
	List *tokens;
	ListCell *cell;

	if (options == NIL)
		return NULL;
	tokens = scan_tokens(text);
	foreach (cell, options)
	{
		DefElem *option = lfirst(cell);
		Span *literal = join_literal(text, &tokens, option);

		/* A comment may repeat the password, as it was written or as it is meant. */
		literals = lappend(literals, literal);
		secrets = lappend(secrets, pnstrdup(text + literal->start, literal->end - literal->start));
		secrets = lappend(secrets, strVal(option->arg));
	}
	return rewrite(text, tokens, literals, secrets);
}

bool
ddl_set_password(Node *tree, const char *verifier)
{
	List **options = role_options(tree);
	ListCell *cell;

	foreach (cell, password_options(tree))
	{
		DefElem *option = lfirst(cell);

		if (verifier)
			option->arg = (Node *) makeString(pstrdup(verifier));
		else
			*options = list_delete_ptr(*options, option);
	}
	return !IsA(tree, AlterRoleStmt) || *options != NIL;
}
