/*
 * lexer.h
 *		Parameter text as tokens.
 */
#ifndef DDLGATE_PARAMS_LEXER_H
#define DDLGATE_PARAMS_LEXER_H

typedef enum TokenKind
{
	TOKEN_WORD, /* a keyword, number, string or name, with its quotes and dots */
	TOKEN_OPEN,
	TOKEN_CLOSE,
	TOKEN_EQUALS,
	TOKEN_SEMICOLON,
	TOKEN_LINE_END,
	TOKEN_TEXT_END
} TokenKind;

typedef struct Token
{
	TokenKind kind;
	const char *text;
	int line;
	bool unclosed; /* a quote in it has no end */
	bool secret;   /* it may be a password, or a piece of one */
} Token;

/* Where a parameter ends, besides at a semicolon. */
typedef enum Extent
{
	EXTENT_LINE,	 /* with its line, unless that ends in "&" */
	EXTENT_CLAUSES,	 /* the same, unless the next line starts an INCLUDE or EXCLUDE clause */
	EXTENT_SEMICOLON /* nowhere else */
} Extent;

typedef struct Lexer
{
	Token token;	 /* the one in hand */
	Token previous;	 /* the one before it */
	Extent extent;	 /* of the parameter in hand */
	bool skipping;	 /* its words are not read, so a stray quote must not reach another line */
	int secret_line; /* no word on this line may be shown */
	const char *next;
	char *spare; /* room for the text of the tokens to come */
	int line;
	int depth; /* of parentheses */
} Lexer;

extern void lexer_start(Lexer *lexer, const char *text);

/* Go to the first token of the next parameter; false if there is none. */
extern bool lexer_next_parameter(Lexer *lexer);

/* Return the token in hand and go to the next, but never past the end of a parameter. */
extern Token lexer_take(Lexer *lexer);

/* The text with a plain blank for each no-break space and the like. */
extern char *lexer_plain_blanks(const char *text);

extern bool is_quote(char c);
extern bool token_is(const Token *token, const char *keyword);
extern bool token_is_any(const Token *token, const char *const *keywords);
extern bool token_ends_parameter(const Token *token);

/* For a reader that has itself read the token in hand and more: take the token at that place. */
extern void lexer_resume(Lexer *lexer, const char *at, int line);

/* The length of the blank there, or 0.  A comma is one. */
extern int lexer_blank_length(const char *at);

/* The end of the first word that a password may follow, or NULL. */
extern const char *lexer_find_secret(const char *text, size_t length);

#endif
