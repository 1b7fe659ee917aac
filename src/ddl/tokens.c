/*
 * tokens.c
 *		A statement as the server's scanner and parser read it, and edits to its text.
 *
 * The server has parsed each statement once already, so the notices that would be repeated
 * (a truncated identifier, a deprecated word) are silenced here.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "parser/parser.h"
#include "parser/scanner.h"
#include "utils/guc.h"

#include "ddl/statement.h"
#include "ddl/tokens.h"

/* The scanner's first token codes, which scanner.h fixes but no installed header names. */
enum
{
	CODE_IDENT = 258,
	CODE_UIDENT,
	CODE_FCONST,
	CODE_SCONST,
	CODE_USCONST,
	CODE_BCONST,
	CODE_XCONST
};

static void *
quietly(void *(*read)(const char *), const char *text)
{
	int client_level = client_min_messages;
	int log_level = log_min_messages;
	void *volatile result = NULL;

	client_min_messages = Max(client_level, ERROR);
	log_min_messages = Max(log_level, ERROR);
	PG_TRY();
	{
		result = read(text);
	}
	PG_FINALLY();
	{
		client_min_messages = client_level;
		log_min_messages = log_level;
	}
	PG_END_TRY();
	return result;
}

static void *
parse_all(const char *text)
{
	return raw_parser(text, RAW_PARSE_DEFAULT);
}

Node *
ddl_parse(const char *text)
{
	List *statements = quietly(parse_all, text);

	if (list_length(statements) != 1)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("expected one statement, but found %d", list_length(statements)));
	return linitial_node(RawStmt, statements)->stmt;
}

/* The grammar holds nothing but memory, so its errors need no subtransaction. */
Node *
ddl_try_parse(const char *text)
{
	MemoryContext context = CurrentMemoryContext;
	Node *volatile tree = NULL;

	PG_TRY();
	{
		tree = ddl_parse(text);
	}
	PG_CATCH();
	{
		int category = ERRCODE_TO_CATEGORY(geterrcode());

		if (category != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION &&
			category != ERRCODE_FEATURE_NOT_SUPPORTED && category != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		FlushErrorState();
	}
	PG_END_TRY();
	return tree;
}

static SqlToken
make_token(int code, const core_YYSTYPE *value, const char *spelling, int start)
{
	SqlToken token = {SQL_SYMBOL, NULL, start, start + (int) strlen(spelling)};

	if (code == CODE_IDENT || code == CODE_UIDENT)
		token.kind = SQL_IDENTIFIER;
	else if (code == CODE_SCONST || code == CODE_USCONST)
		token.kind = SQL_STRING;
	else if (code > CODE_XCONST && isalpha((unsigned char) spelling[0]))
		token.kind = SQL_KEYWORD;

	if (code == CODE_UIDENT || code == CODE_USCONST)
		return token;
	if (token.kind == SQL_SYMBOL)
		token.value = strcmp(spelling, "!=") == 0 ? "<>" : pstrdup(spelling);
	else
		token.value = token.kind == SQL_KEYWORD ? value->keyword : value->str;
	return token;
}

/* Leaves the value of a U& token NULL. */
static void *
scan_all(const char *text)
{
	SqlTokens *tokens = palloc0(sizeof(SqlTokens));
	core_yy_extra_type extra;
	core_yyscan_t scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
	core_YYSTYPE value;
	YYLTYPE start;
	int room = 32;
	int code;

	tokens->text = text;
	tokens->items = palloc(room * sizeof(SqlToken));
	while ((code = core_yylex(&value, &start, scanner)) != 0)
	{
		if (tokens->count == room)
		{
			room *= 2;
			tokens->items = repalloc_huge(tokens->items, room * sizeof(SqlToken));
		}
		/* The scanner ends the current token with a zero byte in its own copy of the text. */
		tokens->items[tokens->count++] = make_token(code, &value, extra.scanbuf + start, start);
	}
	scanner_finish(scanner);
	return tokens;
}

/* Only the parser undoes Unicode escapes. */
static const char *
unescaped_value(const char *text, const SqlToken *token)
{
	char *query = psprintf("SELECT %s", pnstrdup(text + token->start, token->end - token->start));
	SelectStmt *select = castNode(SelectStmt, ddl_parse(query));
	Node *value = linitial_node(ResTarget, select->targetList)->val;

	if (IsA(value, ColumnRef))
		return strVal(linitial(((ColumnRef *) value)->fields));
	return strVal(&castNode(A_Const, value)->val);
}

SqlTokens *
tokens_scan(const char *text)
{
	SqlTokens *tokens = quietly(scan_all, text);
	int kept = 0;

	for (int i = 0; i < tokens->count; i++)
	{
		SqlToken token = tokens->items[i];

		if (!token.value)
		{
			if (i + 2 < tokens->count && tokens_match(tokens, i + 1, "uescape"))
			{
				i += 2;
				token.end = tokens->items[i].end;
			}
			token.value = unescaped_value(text, &token);
		}
		tokens->items[kept++] = token;
	}
	tokens->count = kept;
	return tokens;
}

bool
tokens_match(const SqlTokens *tokens, int index, const char *value)
{
	const SqlToken *token;

	if (index < 0 || index >= tokens->count)
		return false;
	token = &tokens->items[index];
	return (token->kind == SQL_KEYWORD || token->kind == SQL_SYMBOL) &&
		   strcmp(token->value, value) == 0;
}

static int
compare_offset(const void *offset, const void *token)
{
	return *(const int *) offset - ((const SqlToken *) token)->start;
}

int
tokens_at(const SqlTokens *tokens, int offset)
{
	const SqlToken *token =
		bsearch(&offset, tokens->items, tokens->count, sizeof(SqlToken), compare_offset);

	return token ? (int) (token - tokens->items) : -1;
}

int
tokens_partner(const SqlTokens *tokens, int index)
{
	int step = tokens_match(tokens, index, "(") ? 1 : -1;
	int depth = 0;

	for (; index >= 0 && index < tokens->count; index += step)
	{
		depth += tokens_match(tokens, index, "(") - tokens_match(tokens, index, ")");
		if (depth == 0)
			return index;
	}
	elog(ERROR, "unbalanced parentheses in a parsed statement");
}

List *
edits_add(List *edits, int start, int end, const char *text)
{
	TextEdit *edit = palloc(sizeof(TextEdit));

	*edit = (TextEdit){start, end, text};
	return lappend(edits, edit);
}

static int
compare_edits(const ListCell *a, const ListCell *b)
{
	return ((const TextEdit *) lfirst(a))->start - ((const TextEdit *) lfirst(b))->start;
}

char *
edits_apply(const char *text, List *edits)
{
	StringInfoData out;
	int copied = 0;
	int last_start = -1;

	initStringInfo(&out);
	list_sort(edits, compare_edits);
	foreach_ptr (const TextEdit, edit, edits)
	{
		if (edit->start == last_start || edit->start < copied)
			continue;
		appendBinaryStringInfo(&out, text + copied, edit->start - copied);
		appendStringInfoString(&out, edit->text);
		last_start = edit->start;
		copied = edit->end;
	}
	appendStringInfoString(&out, text + copied);
	return out.data;
}
