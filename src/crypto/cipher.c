/*
 * cipher.c
 *		The cryptography that ddlgate uses, all of it OpenSSL's.
 *
 * Encrypted text is the hex of a random nonce, the cipher text and its tag.  No error is raised
 * while an OpenSSL object is held only by a local variable, so none can leak.
 */
#include "postgres.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "utils/builtins.h"
#include "utils/formatting.h"

#include "crypto/cipher.h"

#define NONCE_LENGTH 12
#define TAG_LENGTH 16

static void
openssl_failed(const char *operation)
{
	const char *reason = ERR_reason_error_string(ERR_get_error());

	ERR_clear_error();
	ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
			errmsg("could not %s: %s", operation, reason ? reason : "OpenSSL gives no reason"));
}

/* Setting a key up takes several times as long as signing a message, so the last one is kept. */
void
cipher_mac(const CipherKey *key, const char *data, size_t length, uint8 mac[CIPHER_KEY_LENGTH])
{
	static HMAC_CTX *context;
	static CipherKey last_key;
	static bool is_keyed;
	bool reuses = is_keyed && CRYPTO_memcmp(key, &last_key, sizeof(CipherKey)) == 0;

	if (context == NULL)
		context = HMAC_CTX_new();
	last_key = *key;
	is_keyed = context != NULL &&
			   HMAC_Init_ex(context, reuses ? NULL : key->bytes, sizeof(key->bytes),
							reuses ? NULL : EVP_sha256(), NULL) &&
			   HMAC_Update(context, (const uint8 *) data, length) && HMAC_Final(context, mac, NULL);
	if (!is_keyed)
		openssl_failed("compute an HMAC");
}

CipherKey
cipher_derive(const uint8 *material, size_t length, const char *purpose)
{
	CipherKey key;

	if (!HMAC(EVP_sha256(), material, (int) length, (const uint8 *) purpose, strlen(purpose),
			  key.bytes, NULL))
		openssl_failed("compute an HMAC");
	return key;
}

static const EVP_CIPHER *
aes_gcm(int bits)
{
	if (bits == 128)
		return EVP_aes_128_gcm();
	return bits == 192 ? EVP_aes_192_gcm() : EVP_aes_256_gcm();
}

/* sealed starts with the nonce, and has room for the rest. */
static bool
gcm_encrypt(const CipherKey *key, int bits, const uint8 *clear, int length, uint8 *sealed)
{
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	uint8 *body = sealed + NONCE_LENGTH;
	int written;
	bool done = context && EVP_EncryptInit_ex(context, aes_gcm(bits), NULL, key->bytes, sealed) &&
				EVP_EncryptUpdate(context, body, &written, clear, length) &&
				EVP_EncryptFinal_ex(context, body + length, &written) &&
				EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, TAG_LENGTH, body + length) > 0;

	EVP_CIPHER_CTX_free(context);
	return done;
}

static bool
gcm_decrypt(const CipherKey *key, int bits, uint8 *sealed, int length, uint8 *clear)
{
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	uint8 *body = sealed + NONCE_LENGTH;
	int written;
	bool done = context && EVP_DecryptInit_ex(context, aes_gcm(bits), NULL, key->bytes, sealed) &&
				EVP_DecryptUpdate(context, clear, &written, body, length) &&
				EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, TAG_LENGTH, body + length) > 0 &&
				EVP_DecryptFinal_ex(context, clear + length, &written) > 0;

	EVP_CIPHER_CTX_free(context);

	/* Clear OpenSSL's error queue, which the server's TLS code reads too. */
	ERR_clear_error();
	return done;
}

char *
cipher_encrypt(const CipherKey *key, int bits, const char *clear)
{
	size_t length = strlen(clear);
	size_t sealed_length = NONCE_LENGTH + length + TAG_LENGTH;
	uint8 *sealed = palloc(sealed_length);

	if (!pg_strong_random(sealed, NONCE_LENGTH) ||
		!gcm_encrypt(key, bits, (const uint8 *) clear, (int) length, sealed))
		openssl_failed("encrypt");
	return cipher_to_hex(sealed, sealed_length);
}

char *
cipher_decrypt(const CipherKey *key, int bits, const char *hex)
{
	size_t length;
	uint8 *sealed = cipher_from_hex(hex, &length);
	uint8 *clear;

	if (sealed == NULL || length < NONCE_LENGTH + TAG_LENGTH)
		return NULL;
	length -= NONCE_LENGTH + TAG_LENGTH;
	clear = palloc0(length + 1);
	return gcm_decrypt(key, bits, sealed, (int) length, clear) ? (char *) clear : NULL;
}

char *
cipher_to_hex(const uint8 *bytes, size_t length)
{
	char *hex = palloc(2 * length);

	return asc_toupper(hex, hex_encode((const char *) bytes, length, hex));
}

uint8 *
cipher_from_hex(const char *hex, size_t *length)
{
	size_t digits = strspn(hex, "0123456789abcdefABCDEF");
	char *bytes;

	if (hex[digits] != '\0' || digits % 2 != 0)
		return NULL;
	bytes = palloc(digits / 2);
	*length = hex_decode(hex, digits, bytes);
	return (uint8 *) bytes;
}
