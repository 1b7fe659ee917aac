/*
 * enckeys.h
 *		The named keys in ddlgate.enckeys_file.
 */
#ifndef DDLGATE_CRYPTO_ENCKEYS_H
#define DDLGATE_CRYPTO_ENCKEYS_H

#include "crypto/cipher.h"

extern void enckeys_init(void);

/* Raises an error that names the key, unless the file has it with at least that many bits. */
extern CipherKey enckeys_find(const char *name, int bits);

#endif
