/*
 * loan.h
 *		A snapshot of the source, on its way from a replicat's worker to a verify.
 */
#ifndef DDLGATE_SHMEM_LOAN_H
#define DDLGATE_SHMEM_LOAN_H

#include "shmem/process_entry.h"

/* Become the replicat's one inquirer.  Returns the process that is, if that is another; else 0. */
extern int loan_claim(const char *name);
extern void loan_release(const char *name);
extern void loan_show(const char *name, const InquiryProgress *progress);

/* For the inquirer.  Asking again while a loan is open does nothing. */
extern void loan_ask(const char *name);

/* Returns whether that snapshot was still on offer, so that the stream has stood still until now.
 */
extern bool loan_close(const char *name, const char *snapshot);

/* For the worker: offer a snapshot for the ask of that number, or with NULL withdraw any offer. */
extern void loan_offer(const char *name, uint64 number, const char *snapshot);

#endif
