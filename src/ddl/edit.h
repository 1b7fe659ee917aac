/*
 * edit.h
 *		Changing a statement's text, token by token.
 */
#ifndef DDLGATE_DDL_EDIT_H
#define DDLGATE_DDL_EDIT_H

#include "ddl/statement.h"

/* The statement with only the given ones of its objects (a list of DdlObject). */
extern DdlStatement *ddl_narrow(const DdlStatement *statement, List *kept);

#endif
