/*
 * signing_keys.h
 *		Under which server keys this database's statements were captured.
 *
 * The plugin takes a message under another key for a forgery, and passes over it.  Only this list,
 * which no role can forge, says that it was none.
 */
#ifndef DDLGATE_STORE_SIGNING_KEYS_H
#define DDLGATE_STORE_SIGNING_KEYS_H

#include "access/xlogdefs.h"

/* Call it in each transaction that captures a statement. */
extern void signing_key_note(void);

/* Where the first run of the server with another key than today's captured one, from there on. */
extern XLogRecPtr signing_key_other_since(XLogRecPtr position);

#endif
