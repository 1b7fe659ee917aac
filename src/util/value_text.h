/*
 * value_text.h
 *		The settings under which a value becomes text, and text a value, on both ends.
 */
#ifndef DDLGATE_UTIL_VALUE_TEXT_H
#define DDLGATE_UTIL_VALUE_TEXT_H

#include "nodes/pg_list.h"

typedef struct Setting
{
	const char *name;
	const char *value;
} Setting;

/* Give one setting a value, until AtEOXact_GUC() ends the nest level that is returned. */
extern int setting_override(const char *name, const char *value);

/* Of Setting. */
extern List *value_text_settings(void);

/* Put them in effect here, until AtEOXact_GUC() ends the nest level that is returned. */
extern int value_text_pin(void);

/* The same in two steps, for speed: those that bear on some types and now differ, then the pin. */
extern List *value_text_differing(List *types);
extern int value_text_pin_some(List *settings);

#endif
