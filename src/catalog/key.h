/*
 * key.h
 *		The server's key: a 0600 file in the data directory, with one copy in shared memory.
 */
#ifndef DDLGATE_CATALOG_KEY_H
#define DDLGATE_CATALOG_KEY_H

#define KEY_MAC_LENGTH 32
#define KEY_TRANSPORT_LENGTH 32

extern void key_init(void);

extern void key_sign(const char *data, size_t length, uint8 mac[KEY_MAC_LENGTH]);

/* Hex that changes when the key does, and gives nothing of it away. */
extern char *key_fingerprint(void);

/* The key that ENCRYPTKEY DEFAULT stands for in messages, which a replicat is handed. */
extern void key_for_transport(uint8 key[KEY_TRANSPORT_LENGTH]);

/* A secret for a catalog table, and back.  what names it in errors. */
extern char *key_encrypt(const char *secret);
extern char *key_decrypt(const char *stored, const char *what);

#endif
