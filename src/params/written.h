/*
 * written.h
 *		A text as it was written, fit to be kept.
 */
#ifndef DDLGATE_PARAMS_WRITTEN_H
#define DDLGATE_PARAMS_WRITTEN_H

/* With asterisks for whatever may be a password, in comments and macros too. */
extern char *params_without_secrets(const char *text);

#endif
