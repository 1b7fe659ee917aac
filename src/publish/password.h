/*
 * password.h
 *		A role's password verifier on its way from source to target.
 */
#ifndef DDLGATE_PUBLISH_PASSWORD_H
#define DDLGATE_PUBLISH_PASSWORD_H

#include "crypto/key.h"
#include "rules/rules.h"

/* What the extract's options let travel of the role's stored verifier.  Never NULL. */
extern char *password_seal(const RuleSet *extract, const char *role);

/* The verifier to store, by the replicat's options; NULL, with a warning, to leave it be. */
extern char *password_unseal(const RuleSet *replicat, const char *sealed, const char *role,
							 const uint8 transport_key[KEY_TRANSPORT_LENGTH]);

#endif
