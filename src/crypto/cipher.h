/*
 * cipher.h
 *		The cryptography that ddlgate uses, all of it OpenSSL's.
 */
#ifndef DDLGATE_CRYPTO_CIPHER_H
#define DDLGATE_CRYPTO_CIPHER_H

#define CIPHER_KEY_LENGTH 32

typedef struct CipherKey
{
	uint8 bytes[CIPHER_KEY_LENGTH];
} CipherKey;

/* HMAC-SHA-256. */
extern void cipher_mac(const CipherKey *key, const char *data, size_t length,
					   uint8 mac[CIPHER_KEY_LENGTH]);

/* A key for one purpose, which tells nothing of the material or of its keys for others. */
extern CipherKey cipher_derive(const uint8 *material, size_t length, const char *purpose);

/* AES-GCM of 128, 192 or 256 bits, as hex.  Decrypting gives NULL for a wrong key or bad text. */
extern char *cipher_encrypt(const CipherKey *key, int bits, const char *clear);
extern char *cipher_decrypt(const CipherKey *key, int bits, const char *hex);

/* Upper-case hex, and back from either case; NULL if it is not hex. */
extern char *cipher_to_hex(const uint8 *bytes, size_t length);
extern uint8 *cipher_from_hex(const char *hex, size_t *length);

#endif
