/*
 * comments.h
 *		The comments in a statement.  The text must be one that the server can scan.
 */
#ifndef DDLGATE_DDL_COMMENTS_H
#define DDLGATE_DDL_COMMENTS_H

/* All the comments, with a line break between two that had code between them. */
extern const char *ddl_comments(const char *text);

/* The text without its comments.  One blank is left where a comment separated two tokens. */
extern const char *ddl_remove_comments(const char *text);

#endif
