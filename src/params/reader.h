/*
 * reader.h
 *		What the parts of the parameter parser share.
 *
 * A parameter's reader is called with its keyword taken.  It consumes the rest, gives it effect in
 * the RuleSet, and writes the canonical form to out as it goes.  It runs in a memory context that
 * is reset after each parameter, so what the rules keep must come from the functions below.
 */
#ifndef DDLGATE_PARAMS_READER_H
#define DDLGATE_PARAMS_READER_H

#include "lib/stringinfo.h"

#include "params/expand.h"
#include "params/lexer.h"
#include "params/params.h"
#include "rules/compiled.h"

typedef struct Reader
{
	Lexer lexer;
	const ParamText *params;
	const Expansion *expansion; /* NULL unless a user wrote the text */
	bool has_old_quotes;		/* NOUSEANSISQLQUOTES */
	RuleSet *rules;
	Token keyword;		/* of the parameter in hand */
	StringInfoData out; /* its definition so far */
	Token ddl;			/* where DDL and MAPSCHEMAS stood, for faults that show only at the end */
	Token map_schemas;
	Token idle; /* a parameter that governs later lines, while none has followed */
} Reader;

typedef enum Side
{
	SIDE_EXTRACT = 1 << PROCESS_EXTRACT,
	SIDE_REPLICAT = 1 << PROCESS_REPLICAT,
	SIDE_BOTH = SIDE_EXTRACT | SIDE_REPLICAT
} Side;

/* A parameter or option that is obeyed.  An array of them ends with a NULL name. */
typedef struct Keyword
{
	const char *name;
	void (*read)(Reader *reader, const struct Keyword *keyword);
	Side side;
	Extent extent; /* of a parameter */
	size_t flag;   /* for a plain switch: the offset of its bool, and what that becomes */
	bool value;
	const struct Vocabulary *options; /* of a parameter that is a list of them */
} Keyword;

/* The words that may stand in one place. */
typedef struct Vocabulary
{
	const char *what;
	const Keyword *obeyed;
	const char *const *ignored;
	const char *const *refused;
} Vocabulary;

/* reader.c: memory that lasts as long as the rules.  reader_alloc() zeroes it. */
extern void *reader_alloc(const Reader *reader, size_t size);
extern char *reader_keep(const Reader *reader, const char *text);
extern void reader_append(const Reader *reader, List **list, const void *item);

/* Ends the definition in out as a rule, and returns its text, which lasts. */
extern const char *reader_define(Reader *reader);

/* reader.c: messages */
extern const char *reader_place(const Reader *reader, const Token *at);
extern void reader_list(const Reader *reader, int level, const char *message, const char *hint);
extern void reader_fail(const Reader *reader, const Token *at, const char *hint, const char *format,
						...) pg_attribute_printf(4, 5) __attribute__((noreturn));
extern void reader_tell(const Reader *reader, int level, const Token *at, const char *format, ...)
	pg_attribute_printf(4, 5);
extern void reader_expected(const Reader *reader, const char *what, const char *hint)
	__attribute__((noreturn));
extern void reader_refuse(const Reader *reader, const Token *at, const char *hint)
	__attribute__((noreturn));
extern const char *token_shown(const Token *token);

/* A hint that names the nearest word of a list; NULL if none is near, unless one must be named. */
extern const char *hint_nearest(const char *word, List *candidates, bool always);

/* reader.c: keywords */
extern bool reader_at(const Reader *reader, const char *keyword);
extern bool reader_at_end(const Reader *reader);
extern bool reader_accept(Reader *reader, const char *keyword);
extern bool reader_accept_token(Reader *reader, TokenKind kind);
extern void reader_expect(Reader *reader, const char *keyword);
extern void reader_expect_token(Reader *reader, TokenKind kind, const char *what);

/* Take one of the keywords, and return its position among them. */
extern int reader_choose(Reader *reader, const char *const *keywords, const char *what);

/* The token in hand, not yet taken: NULL if it is to be ignored; an error if it is refused. */
extern const Keyword *reader_look_up(const Reader *reader, const Vocabulary *vocabulary);
extern const Keyword *keyword_find(const Keyword *keywords, const Token *token);

/* Append to the definition, after a blank. */
extern void reader_write(Reader *reader, const char *format, ...) pg_attribute_printf(2, 3);

/* params.c */
extern const TableRules rules_default_rows;

/* Whether the word in hand is a parameter that this one has run into. */
extern bool reader_at_next_parameter(const Reader *reader);

/* read_values.c: these write nothing, and the strings that they read last as long as the rules */
extern const char *read_string(Reader *reader, const char *what);
extern const char *read_word(Reader *reader, const char *what); /* quoted or not, case kept */
extern int read_integer(Reader *reader, const char *what, int least, int most);
extern List *read_globs(Reader *reader, const char *what, int least, int most);
extern const char *read_identifier(Reader *reader, const char *what);
extern NamePattern read_pattern(Reader *reader, const char *what, int least);
extern bool has_curly_quote(const char *text, size_t length);
extern const char *word_text(const char *word);
extern const char *glob_text(const char *glob);
extern const char *identifier_text(const char *identifier);
extern const char *pattern_text(const NamePattern *pattern);

/* Warn if a name's database part cannot match the database concerned, which may be NULL. */
extern void check_database(const Reader *reader, const Token *at, const char *glob,
						   const char *database);

/* read_clauses.c */
extern void refuse_stray_part(const Reader *reader);
extern void read_filter(Reader *reader, Filter *filter);
extern void read_ddl(Reader *reader, const Keyword *keyword);
extern void read_ddlsubst(Reader *reader, const Keyword *keyword);

/* read_errors.c */
extern void read_ddlerror(Reader *reader, const Keyword *keyword);
extern void read_reperror(Reader *reader, const Keyword *keyword);
extern void read_own_reperror(Reader *reader, TableRules *rows); /* as an option of MAP */

/* read_events.c: with the keyword taken */
extern EventActions read_actions(Reader *reader, bool is_of_ddl);
extern const char *actions_text(EventActions actions);
extern void read_deferral(Reader *reader, const Keyword *keyword);

/* read_conflicts.c: options of a line, with the keyword taken */
extern void read_getbeforecols(Reader *reader, TableRules *rows);
extern void read_comparecols(Reader *reader, TableRules *rows);
extern void read_resolveconflict(Reader *reader, TableRules *rows);

/* read_tables.c */
extern void read_table(Reader *reader, const Keyword *keyword);
extern void read_map(Reader *reader, const Keyword *keyword);
extern void read_sequence(Reader *reader, const Keyword *keyword);
extern void read_exclusion(Reader *reader, const Keyword *keyword);
extern void read_schema_exclusion(Reader *reader, const Keyword *keyword);
extern void read_source_catalog(Reader *reader, const Keyword *keyword);
extern void read_row_switch(Reader *reader, const Keyword *keyword);

/* read_rows.c: each is called with its keyword taken, and writes nothing */
extern void read_columns(Reader *reader, const char *option, List **columns);
extern void read_colmap(Reader *reader, TableRules *rows);
extern void read_tokens(Reader *reader, TableRules *rows);
extern void read_row_filter(Reader *reader, TableRules *rows, bool is_where);

/* read_terms.c: an expression that starts with the token in hand; just one operand, if asked. */
extern const Term *read_term(Reader *reader, bool is_operand);

/* How tightly an operator binds, from 0. */
extern int operator_level(const char *symbol);

/* write_rows.c: each as an option of a line, with the comma before it */
extern const char *columns_text(const char *option, List *columns);
extern const char *colmap_text(const TableRules *rows);
extern const char *tokens_text(const TableRules *rows);
extern const char *filter_text(const RowFilter *filter);

/* read_options.c */
extern const Vocabulary ddloptions, dboptions, tranlogoptions;
extern void read_options(Reader *reader, const Keyword *keyword);
extern void read_option_switch(Reader *reader, const Keyword *keyword);
extern void read_excludetag(Reader *reader, const Keyword *keyword);
extern void read_excludeuser(Reader *reader, const Keyword *keyword);
extern void read_grouptransops(Reader *reader, const Keyword *keyword);
extern void read_parallelism(Reader *reader, const Keyword *keyword);

/* plumbing.c */
extern const char *const ignored_parameters[];
extern const char *const refused_parameters[];
extern const char *const ignored_dboptions[];
extern const char *const refused_dboptions[];
extern const char *const ignored_tranlogoptions[];
extern const char *const refused_tranlogoptions[];
extern const char *const ignored_line_options[];
extern const char *const refused_line_options[];
extern const char *refusal_hint(const Token *token, bool for_other_side);
extern void skip_parameter(Reader *reader);
extern void skip_option(Reader *reader);
extern void skip_keyword(Reader *reader);

#endif
