/*
 * session.h
 *		The state of a connection that a statement's meaning depends on.
 */
#ifndef DDLGATE_PUBLISH_SESSION_H
#define DDLGATE_PUBLISH_SESSION_H

#include "wire/record.h"

typedef enum SettingUse
{
	SETTING_UNKNOWN, /* not one that travels, so never to be set from the stream */
	SETTING_LEXICAL, /* needed even to read the statement */
	SETTING_REQUIRED,
	SETTING_OPTIONAL /* the target may lack the locale or the setting, and seldom needs it */
} SettingUse;

/* Capture stands aside while ddlgate.capture is off, or a replicat runs and publishes a statement.
 */
extern void session_capture_init(bool (*is_running_ddl)(void));
extern bool session_is_captured(void);

extern SettingUse session_setting_use(const char *name);

/* Fill in the role, the settings and the clock. */
extern void session_record(DdlRecord *record, Oid role);

/* Have values print so that any connection reads them back alike.  Returns the GUC nest level. */
extern int session_write_portably(void);

#endif
