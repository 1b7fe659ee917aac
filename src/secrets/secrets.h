/*
 * secrets.h
 *		Finding passwords in statements and connection strings.
 */
#ifndef DDLGATE_SECRETS_SECRETS_H
#define DDLGATE_SECRETS_SECRETS_H

#include "nodes/nodes.h"

#define SECRET_MASK "********"

/* Whether it gives a role a password.  PASSWORD NULL and PASSWORD '' give none. */
extern bool ddl_sets_password(Node *tree);

/* The role that such a statement is about. */
extern const char *ddl_password_role(Node *tree);

/* The text with a role's password replaced by a placeholder; NULL if it sets none. */
extern char *ddl_strip_password(const char *text, Node *tree);

/*
 * Put a verifier where the placeholder stands in tree; NULL takes the option out.  False if that
 * leaves nothing to run.
 */
extern bool ddl_set_password(Node *tree, const char *verifier);

/*
 * Text fit to show: passwords of roles, user mappings and connection strings are masked.  Any text
 * will do, such as a message that quotes a statement.  One with none, or NULL, comes back as it is.
 */
extern const char *ddl_mask_secrets(const char *text);
extern const char *conninfo_mask(const char *conninfo);

#endif
