/*
 * row_projection.h
 *		A MAP line's filters and computed columns, run as the target table's role.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_PROJECTION_H
#define DDLGATE_APPLY_ROWS_ROW_PROJECTION_H

#include "utils/relcache.h"

#include "apply/state/applier.h"
#include "project/passage.h"

/* NULL if the line has none.  Leaves the role in effect if it has. */
extern Projection *row_projection_create(Applier *applier, const TableRules *rules,
										 const WireTable *sent, Relation target);

#endif
