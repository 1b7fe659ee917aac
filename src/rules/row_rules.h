/*
 * row_rules.h
 *		What a TABLE or MAP line says of single rows and columns.
 */
#ifndef DDLGATE_RULES_ROW_RULES_H
#define DDLGATE_RULES_ROW_RULES_H

#include "rules/rules.h"

/* Whether the target gets less than whole rows, or other values. */
extern bool rows_are_partial(const TableRules *rules);

/* Whether they take any expression that a column's name or a literal alone would not do for. */
extern bool rows_are_computed(const TableRules *rules);

/* Whether its target takes changes as new rows, and so is no copy. */
extern bool rows_keep_history(const TableRules *rules);

/* Whether a MAP has an option that release 1.0 refused, by which it counts beside another. */
extern bool rows_count_beside(const TableRules *rules);

/* The COLMAP entry that fills a column, or NULL. */
extern const ColumnMap *rows_map_for(const TableRules *rules, const char *column);
extern ColumnMap *rows_map_create(const char *target, const Term *term);

/* On an extract: whether nothing goes out under a column's name, and whether its own values stay.
 */
extern bool rows_withhold(const TableRules *rules, const char *column);
extern bool rows_hide(const TableRules *rules, const char *column);
extern bool rows_hide_any(const TableRules *rules);

/* Of char *: the columns that its filters read, and those that any of its expressions do. */
extern List *rows_filtered_by(const TableRules *rules);
extern List *rows_read(const TableRules *rules);

/* Whether an expression needs old values, or an unchanged one beside one that changed. */
extern bool rows_map_needs_whole(const TableRules *rules);

/* Whether it judges changes, and so does not tell which rows the target has. */
extern bool filter_judges_changes(const RowFilter *filter);

/* Also hold back what the others do.  Returns whether that is more.  No list is changed in place.
 */
extern bool rows_restrict(TableRules *rules, const TableRules *others);

/* Follow a column to its new name.  Returns whether that changed them. */
extern bool rows_rename(TableRules *rules, const char *from, const char *to);

#endif
