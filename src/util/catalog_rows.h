/*
 * catalog_rows.h
 *		Reading the rows of a system catalog that no cache lists.
 */
#ifndef DDLGATE_UTIL_CATALOG_ROWS_H
#define DDLGATE_UTIL_CATALOG_ROWS_H

#include "access/attnum.h"
#include "access/htup_details.h"
#include "nodes/pg_list.h"
#include "utils/relcache.h"

/*
 * Copies of the rows whose column holds an OID, as a list of HeapTuple.  index may be InvalidOid,
 * and column 0 asks for every row.
 */
extern List *catalog_rows(Oid catalog, Oid index, AttrNumber column, Oid value);

/* The value of a column that is NOT NULL. */
extern Datum catalog_value(Relation table, HeapTuple row, int column);

/* Call before anything copies a locked relation's cached row of pg_class in order to update it. */
extern void catalog_refresh_relation(Oid relid);

/* The rows of pg_depend that say what an object needs. */
extern List *dependencies_of(Oid catalog, Oid object);

#endif
