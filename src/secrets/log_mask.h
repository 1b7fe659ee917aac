/*
 * log_mask.h
 *		Keeping passwords out of the server log.
 */
#ifndef DDLGATE_SECRETS_LOG_MASK_H
#define DDLGATE_SECRETS_LOG_MASK_H

/* From now on, every line that ddlgate's workers log is masked. */
extern void log_mask_init(void);

/* The client's statement may hold a password: until it ends, no log line quotes it. */
extern void log_hide_statement(void);

#endif
