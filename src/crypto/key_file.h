/*
 * key_file.h
 *		Files that hold keys.
 *
 * These calls return what went wrong, or NULL, and raise no error: the postmaster makes them too.
 */
#ifndef DDLGATE_CRYPTO_KEY_FILE_H
#define DDLGATE_CRYPTO_KEY_FILE_H

#include "lib/stringinfo.h"

/* Refuses a file that others can read; its group may if group_may_read, or if root owns it. */
extern const char *key_file_read(const char *path, bool group_may_read, StringInfo contents);

/* With mode 0600, and durably: after a crash it is whole or absent. */
extern const char *key_file_write(const char *path, const char *contents);

#endif
