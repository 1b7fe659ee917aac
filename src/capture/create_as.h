/*
 * create_as.h
 *		Tables made from a query or from a temporary table.
 */
#ifndef DDLGATE_CAPTURE_CREATE_AS_H
#define DDLGATE_CAPTURE_CREATE_AS_H

#include "nodes/params.h"
#include "nodes/parsenodes.h"

extern const CreateTableAsStmt *create_as_within(const Node *executed);
extern bool create_as_needs_session(const CreateTableAsStmt *create, ParamListInfo params);
extern char *create_as_definition(const IntoClause *into, Oid relid, bool shared);
extern List *create_like_stand_ins(const CreateStmt *create);

#endif
