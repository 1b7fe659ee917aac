/*
 * add_extract.h
 *		What follows from a change to an extract's rules.
 */
#ifndef DDLGATE_ADMIN_ADD_EXTRACT_H
#define DDLGATE_ADMIN_ADD_EXTRACT_H

/* Try the text that a user wrote, if any; review replica identities; list the rules in the report.
 */
extern void extract_take_up_rules(const char *name, const char *written);

#endif
