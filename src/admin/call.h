/*
 * call.h
 *		What the functions that manage processes do before anything else.
 */
#ifndef DDLGATE_ADMIN_CALL_H
#define DDLGATE_ADMIN_CALL_H

#include "fmgr.h"

#include "store/process.h"

/* Raises an error unless the caller is a superuser and the extension is fit for use. */
extern void call_require_superuser(void);

/* The same, and unless the transaction may write. */
extern void call_require_manager(void);

/* For the calls that GRANT EXECUTE opens, which the server has checked. */
extern void call_require_operator(void);

/* Raises an error, giving the argument's name, if it is NULL. */
extern void call_require_argument(FunctionCallInfo fcinfo, int number, const char *name);
extern char *call_text(FunctionCallInfo fcinfo, int number, const char *name);
extern char *call_optional_text(FunctionCallInfo fcinfo, int number);

extern void call_check_name(const char *name);

/* Check that a new process can have the name, and lock it. */
extern void call_claim_name(const char *name);

/* Raises an error if there is no such process, or it is of the other kind. */
extern void call_require_kind(const char *name, ProcessKind kind);

/* For a manager: lock the replicat that the first argument names, and say how it stands. */
extern ReplicatState *call_lock_replicat(FunctionCallInfo fcinfo);

#endif
