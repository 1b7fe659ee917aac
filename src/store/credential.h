/*
 * credential.h
 *		Passwords that a replicat's rules refer to: by domain and alias in any letter case, or
 *		encrypted.
 */
#ifndef DDLGATE_STORE_CREDENTIAL_H
#define DDLGATE_STORE_CREDENTIAL_H

#include "crypto/cipher.h"
#include "rules/rules.h"

/* Replaces the password of an alias that is there. */
extern void credential_store(const char *domain, const char *alias, const char *password);

/* These raise an error for an alias that is not. */
extern void credential_delete(const char *domain, const char *alias);
extern char *credential_password(const char *domain, const char *alias);

/* Text for DEFAULTUSERPASSWORD. */
extern char *password_encrypt(const char *clear, Cipher cipher);

/* The key that such a text is encrypted with. */
extern CipherKey password_parameter_key(Cipher cipher);

#endif
