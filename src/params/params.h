/*
 * params.h
 *		Parameter text to rules, and back.
 *
 * A rule is one parameter, or one clause of the DDL parameter.  Its definition is its canonical
 * text, which reads back as the same rule.  Parameters that are ignored leave no rule.
 */
#ifndef DDLGATE_PARAMS_PARAMS_H
#define DDLGATE_PARAMS_PARAMS_H

#include "rules/rules.h"

#define PARAMS_MAX_BYTES (4 * 1024 * 1024)

typedef enum ParamOrigin
{
	PARAMS_STORED,	  /* definitions, or text that was accepted before: no notices */
	PARAMS_WRITTEN,	  /* a user's text: messages give the line */
	PARAMS_ARGUMENTS, /* made from a function's arguments: a DDL clause joins those already there */
} ParamOrigin;

typedef struct ParamText
{
	const char *text;
	ParamOrigin origin;
	bool quiet;										/* only errors are reported */
	const char *source_database;					/* for warnings; NULL if it is not known */
	char *(*encrypt)(const char *clear, Cipher to); /* NULL leaves a password in clear */
	bool is_tried;	 /* it need not be whole, and its lines remember their places */
	List **problems; /* unless NULL, they are listed here, of Problem, and reading goes on */
} ParamText;

/* No rules yet, in a child of the current memory context.  database is the process's own. */
extern RuleSet *rules_create(const char *process, ProcessKind kind, const char *database);

/*
 * Add the text's rules after those already there, and return how many parameters it held.  New
 * rules lengthen rules->definitions.  Unless they were stored, the whole must be consistent.
 */
extern int rules_read(RuleSet *rules, const ParamText *params);

/* Raises an error unless the rules that are left after one is dropped make sense. */
extern void rules_check_drop(const RuleSet *left, const char *dropped);

/* All the rules as one text, with the DDL clauses joined into one parameter. */
extern char *rules_text(const RuleSet *rules);

/* For building parameters: text as a quoted string, and text that must be exactly one word. */
extern const char *params_string(const char *text);
extern const char *params_word(const char *text, const char *what);

#endif
