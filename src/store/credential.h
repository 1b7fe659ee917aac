/*
 * credential.h
 *		The credential store: passwords by domain and alias, both in any letter case.
 */
#ifndef DDLGATE_STORE_CREDENTIAL_H
#define DDLGATE_STORE_CREDENTIAL_H

#define CREDENTIAL_DEFAULT_DOMAIN "OracleGoldenGate"

/* Replaces the password of an alias that is there. */
extern void credential_store(const char *domain, const char *alias, const char *password);

/* These raise an error for an alias that is not. */
extern void credential_delete(const char *domain, const char *alias);
extern char *credential_password(const char *domain, const char *alias);

#endif
