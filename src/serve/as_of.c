/*
 * as_of.c
 *		On the source: looking names up as a load's snapshot sees them.
 *
 * The catalog caches follow the latest commits, except under logical decoding's historic snapshot.
 * An ordinary snapshot serves as one, so long as its transaction has written nothing.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"

#include "serve/as_of.h"
#include "util/subtransaction.h"

typedef struct Call
{
	void (*run)(const void *argument);
	const void *argument;
	Snapshot snapshot;
} Call;

static void
set_back(const void *argument)
{
	const Call *call = argument;

	SetupHistoricSnapshot(call->snapshot, NULL);
	InvalidateSystemCaches();
	call->run(call->argument);
}

void
as_of_snapshot(void (*run)(const void *argument), const void *argument)
{
	ErrorData *error;

	if (!IsolationUsesXactSnapshot() || TransactionIdIsValid(GetTopTransactionIdIfAny()))
	{
		run(argument);
		return;
	}
	error = subtransaction_look(set_back, &(Call){run, argument, GetActiveSnapshot()});
	TeardownHistoricSnapshot(false);
	InvalidateSystemCaches();
	if (error != NULL)
		ReThrowError(error);
}
