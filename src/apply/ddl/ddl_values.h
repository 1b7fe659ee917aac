/*
 * ddl_values.h
 *		Reading the values in a statement's facts as the source meant them.
 */
#ifndef DDLGATE_APPLY_DDL_DDL_VALUES_H
#define DDLGATE_APPLY_DDL_DDL_VALUES_H

#include "wire/record.h"

/* Call under the statement's settings.  Changes those that would misread a value, or fails. */
extern void values_make_readable(const char *text, Node *tree, const DdlRecord *record,
								 const DdlFacts *facts);

#endif
