/*
 * comments.h
 *		The comments in a statement.  The text must be one that the server can scan.
 */
#ifndef DDLGATE_DDL_COMMENTS_H
#define DDLGATE_DDL_COMMENTS_H

/* All of them, with a line break wherever code parted two. */
extern const char *ddl_comments(const char *text);

/* The text without them, and with one blank where they parted two tokens. */
extern const char *ddl_remove_comments(const char *text);

#endif
