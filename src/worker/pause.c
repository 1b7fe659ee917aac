/*
 * pause.c
 *		What a worker does whenever it waits.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "storage/sinval.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "worker/pause.h"

#define HOLD_NAP_MILLISECONDS 20
#define HOLD_ANSWER_MILLISECONDS 500

void
worker_heed_signals(void)
{
	CHECK_FOR_INTERRUPTS();
	if (IsTransactionState())
		return;
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
	if (catchupInterruptPending)
	{
		MemoryContext caller = CurrentMemoryContext;

		ProcessCatchupInterrupt();
		MemoryContextSwitchTo(caller);
	}
}

void
worker_hold_still(Receiver *receiver)
{
	if (TimestampDifferenceExceeds(receiver->acknowledged_at, GetCurrentTimestamp(),
								   HOLD_ANSWER_MILLISECONDS))
		receiver_acknowledge(receiver, false);
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
					 HOLD_NAP_MILLISECONDS, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	worker_heed_signals();
}
