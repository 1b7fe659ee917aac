/*
 * pause.h
 *		What a worker does whenever it waits.
 */
#ifndef DDLGATE_WORKER_PAUSE_H
#define DDLGATE_WORKER_PAUSE_H

#include "worker/receiver.h"

/* Reload the configuration if asked to, and heed the other signals. */
extern void worker_heed_signals(void);

/* Wait a moment, or for the latch, without reading the stream but keeping it alive. */
extern void worker_hold_still(Receiver *receiver);

#endif
