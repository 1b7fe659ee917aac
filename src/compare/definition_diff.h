/*
 * definition_diff.h
 *		Finding the definitions in which the two ends differ.
 */
#ifndef DDLGATE_COMPARE_DEFINITION_DIFF_H
#define DDLGATE_COMPARE_DEFINITION_DIFF_H

#include "compare/comparison.h"

/* Of Finding.  only is NIL for all objects, or else the OIDs of some of the source's tables. */
extern List *definitions_report(const Comparison *comparison, List *only);

#endif
