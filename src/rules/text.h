/*
 * text.h
 *		Searching and replacing without regard to case.
 */
#ifndef DDLGATE_RULES_TEXT_H
#define DDLGATE_RULES_TEXT_H

/* In lower case, with every character at the offset that it had. */
extern char *text_fold(const char *text);

/* strstr, for whole characters. */
extern const char *text_find(const char *text, const char *needle);

/* Replace each occurrence of search, which is folded and not empty; text itself if there is none.
 */
extern const char *text_replace(const char *text, const char *search, const char *replacement);

#endif
