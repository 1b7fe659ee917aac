/*
 * row_projection.c
 *		A MAP line's filters and computed columns, run as the target table's role.
 */
#include "postgres.h"

#include "utils/rel.h"

#include "apply/heap/row_role.h"
#include "apply/rows/row_projection.h"
#include "rules/row_rules.h"

Projection *
row_projection_create(Applier *applier, const TableRules *rules, const WireTable *sent,
					  Relation target)
{
	if (!rows_are_computed(rules))
		return NULL;
	row_role_enter(applier, row_role_for(applier, target));
	return projection_create(rules, &(RowShape){sent, NULL, applier->link.source->encoding,
												PROCESS_REPLICAT, RelationGetDescr(target)});
}
