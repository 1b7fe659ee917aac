/*
 * user_rows.h
 *		Which rows of a relation are its users', rather than an extension's.
 */
#ifndef DDLGATE_STORE_USER_ROWS_H
#define DDLGATE_STORE_USER_ROWS_H

/*
 * The WHERE clause for the rows of a relation that are its users' own: "" for all of them, NULL
 * for an extension's relation that is not configuration.
 */
extern const char *relation_user_rows(Oid relid);

#endif
