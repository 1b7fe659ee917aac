/*
 * secrets.h
 *		Finding passwords in statements and connection strings.
 */
#ifndef DDLGATE_DDL_SECRETS_H
#define DDLGATE_DDL_SECRETS_H

#include "nodes/nodes.h"

/* The text with a role's password replaced by a placeholder; NULL if it sets none. */
extern char *ddl_strip_password(const char *text, Node *tree);

/* Put a verifier where the placeholder stands in tree; NULL takes the option out. */
extern void ddl_set_password(Node *tree, const char *verifier);

/* Text fit to show: passwords of roles, user mappings and connection strings are masked. */
extern const char *ddl_mask_secrets(const char *text);
extern const char *conninfo_mask(const char *conninfo);

#endif
