/*
 * statement_text.h
 *		A statement's own text, and the edits that let it travel.
 */
#ifndef DDLGATE_CAPTURE_STATEMENT_TEXT_H
#define DDLGATE_CAPTURE_STATEMENT_TEXT_H

#include "nodes/plannodes.h"

#include "capture/frame.h"

/* Sets frame->text and frame->tree, unless the source holds no such statement. */
extern void text_take(Frame *frame, const PlannedStmt *planned, const char *source);

/*
 * The text without EXPLAIN ANALYZE or a password; if it ran here, also with what it took from this
 * connection spelled out.  *tree is the text's parse tree, before and after.
 */
extern const char *text_prepare(const char *text, Node **tree, bool ran_here);

/* The text with another name where its tree has that table. */
extern char *text_with_table(const char *text, const RangeVar *table, const char *schema,
							 const char *name);

extern bool text_explain_executes(const ExplainStmt *explain);
extern bool text_is_global_temp(const char *text);
extern const char *text_as_unlogged(const char *text, const RangeVar *table);

#endif
