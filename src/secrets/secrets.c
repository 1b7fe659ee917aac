/*
 * secrets.c
 *		Taking a role's password out of a statement, and putting a verifier in.
 *
 * The clear text leaves the statement before anything else sees it.  The verifier travels apart
 * and joins only the target's parse tree, so no text that is stored or shown holds either.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "nodes/parsenodes.h"
#include "utils/acl.h"

#include "ddl/tokens.h"
#include "secrets/secrets.h"

#define PLACEHOLDER "'" SECRET_MASK "'"

/* Asterisks next to a slash would open or close a comment. */
#define COMMENT_MASK "xxxxxxxx"
#define COMMENT_SYNTAX "/*-\r\n"

/* A shorter password is in most comments by chance, and masking it there would give it away. */
#define SHORTEST_IN_COMMENT 4

static List **
role_options(Node *tree)
{
	if (IsA(tree, CreateRoleStmt))
		return &((CreateRoleStmt *) tree)->options;
	if (IsA(tree, AlterRoleStmt))
		return &((AlterRoleStmt *) tree)->options;
	return NULL;
}

/* There may be several PASSWORD options: the server refuses that only after this has run. */
static List *
password_options(Node *tree)
{
	List **options = role_options(tree);
	List *found = NIL;

	if (options == NULL)
		return NIL;
	foreach_ptr (DefElem, option, *options)
	{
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

/* gap is what stands between two tokens: blanks and comments. */
static const char *
gap_without(const char *gap, const char *secret)
{
	StringInfoData out;
	const char *found;

	if (strlen(secret) < SHORTEST_IN_COMMENT || strstr(gap, secret) == NULL)
		return gap;

	/* Masking such a password could remove a comment's delimiter, so all the comments go. */
	if (strpbrk(secret, COMMENT_SYNTAX) || isspace((unsigned char) secret[0]))
		return " ";

	initStringInfo(&out);
	for (; (found = strstr(gap, secret)) != NULL; gap = found + strlen(secret))
		appendStringInfo(&out, "%.*s" COMMENT_MASK, (int) (found - gap), gap);
	appendStringInfoString(&out, gap);
	return out.data;
}

/* Edit the secrets out of every comment. */
static List *
edit_comments(List *edits, const SqlTokens *tokens, List *secrets)
{
	for (int i = 0; i <= tokens->count; i++)
	{
		int start = i > 0 ? tokens->items[i - 1].end : 0;
		int end = i < tokens->count ? tokens->items[i].start : (int) strlen(tokens->text);
		const char *gap = pnstrdup(tokens->text + start, end - start);
		const char *cleaned = gap;

		foreach_ptr (const char, secret, secrets)
			cleaned = gap_without(cleaned, secret);
		if (cleaned != gap)
			edits = edits_add(edits, start, end, cleaned);
	}
	return edits;
}

char *
ddl_strip_password(const char *text, Node *tree)
{
	List *options = password_options(tree);
	List *edits = NIL;
	List *secrets = NIL;
	SqlTokens *tokens;

	if (options == NIL)
		return NULL;
	tokens = tokens_scan(text);
	foreach_node (DefElem, option, options)
	{
		int first = tokens_at(tokens, option->location);
		SqlToken literal =
			tokens->items[first + (tokens_match(tokens, first, "encrypted") ? 2 : 1)];

		edits = edits_add(edits, literal.start, literal.end, PLACEHOLDER);

		/* A comment may repeat the password, as it was written or as it is meant. */
		secrets = lappend(secrets, pnstrdup(text + literal.start, literal.end - literal.start));
		secrets = lappend(secrets, pstrdup(literal.value));
	}
	return edits_apply(text, edit_comments(edits, tokens, secrets));
}

bool
ddl_set_password(Node *tree, const char *verifier)
{
	List **options = role_options(tree);

	foreach_ptr (DefElem, option, password_options(tree))
	{
		if (verifier)
			option->arg = (Node *) makeString(pstrdup(verifier));
		else
			*options = list_delete_ptr(*options, option);
	}
	return !IsA(tree, AlterRoleStmt) || *options != NIL;
}
