/*
 * circumstances.h
 *		What @GETENV knows of a change besides its values.
 */
#ifndef DDLGATE_PROJECT_CIRCUMSTANCES_H
#define DDLGATE_PROJECT_CIRCUMSTANCES_H

#include "access/xlogdefs.h"
#include "datatype/timestamp.h"

#include "rules/environment.h"
#include "rules/rules.h"
#include "wire/changes.h"
#include "wire/stamp.h"

typedef struct Circumstances
{
	const char *process;
	TransactionId xid;
	XLogRecPtr commit_lsn;
	TimestampTz commit_time; /* 0 for a row that is being copied */
	int64 number;			 /* of the change in its transaction, from 1 */
	const char *optype; /* NULL until the change is projected, unless it is another than it seems */
	bool is_before;
	int sqlstate; /* of the error that made it an exception, or 0 */
	const char *error;
	Stamp stamp;
} Circumstances;

/* As GoldenGate spells it. */
extern const char *change_optype(const WireTable *table, const RowChange *change);

/* May be NULL. */
extern const char *circumstance_text(const Circumstances *known, EnvironmentKey key,
									 const WireTable *table, ProcessKind side);

#endif
