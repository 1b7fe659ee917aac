/*
 * key.h
 *		The server's key: a 0600 file in the data directory, with one copy in shared memory.
 */
#ifndef DDLGATE_CRYPTO_KEY_H
#define DDLGATE_CRYPTO_KEY_H

#include "crypto/cipher.h"

#define KEY_MAC_LENGTH CIPHER_KEY_LENGTH
#define KEY_TRANSPORT_LENGTH CIPHER_KEY_LENGTH

extern void key_init(void);

/* Why the key cannot be used, or NULL.  The calls below raise that as an error. */
extern const char *key_problem(void);

extern void key_sign(const char *data, size_t length, uint8 mac[KEY_MAC_LENGTH]);

/* Hex that changes when the key does, and gives nothing of it away. */
extern char *key_fingerprint(void);

/* The key that ENCRYPTKEY DEFAULT stands for in messages, which a replicat is handed. */
extern void key_for_transport(uint8 key[KEY_TRANSPORT_LENGTH]);

/* The key that it stands for in parameters, which never leaves this server. */
extern CipherKey key_for_parameters(void);

/* A secret for a catalog table, and back.  what names it in errors. */
extern char *key_encrypt(const char *secret);
extern char *key_decrypt(const char *stored, const char *what);

#endif
