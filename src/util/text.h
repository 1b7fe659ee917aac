/*
 * text.h
 *		Searching and replacing in the text of statements and rules.
 */
#ifndef DDLGATE_UTIL_TEXT_H
#define DDLGATE_UTIL_TEXT_H

#include "nodes/pg_list.h"

/* The index of a name in a list of strings, or -1. */
extern int name_position(const List *names, const char *name);

#define text_is_listed(words, word) (name_position(words, word) >= 0)

/* In lower case, with every character at the offset that it had. */
extern char *text_fold(const char *text);

/* strstr, for whole characters. */
extern const char *text_find(const char *text, const char *needle);

/* Replaces each occurrence of search, which is folded and not empty.  With none, returns text. */
extern const char *text_replace(const char *text, const char *search, const char *replacement);

#endif
