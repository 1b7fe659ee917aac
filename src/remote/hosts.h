/*
 * hosts.h
 *		Connection strings that name several hosts.
 */
#ifndef DDLGATE_REMOTE_HOSTS_H
#define DDLGATE_REMOTE_HOSTS_H

#include "lib/stringinfo.h"
#include "libpq-fe.h"

/* Add an option to a string of keywords and values.  Of two with one keyword, the later counts. */
extern void conninfo_append(StringInfo conninfo, const char *keyword, const char *value);

/*
 * A user's string or URI as keywords and values, which is the form that the calls below take.
 * Several hosts mean the primary among them, unless it says otherwise.
 */
extern char *hosts_spell_out(const char *conninfo);

/* The options that name the address that libpq is at, to be put after a string. */
extern char *hosts_address(PGconn *libpq);

/* The string without that address, or NULL if it has no other. */
extern char *hosts_except_current(const char *conninfo, PGconn *libpq);

/* What libpq uses for an option, wherever that came from; "" if nothing. */
extern char *hosts_option(PGconn *libpq, const char *keyword);

#endif
