/*
 * password.c
 *		A role's password verifier on its way from source to target.
 *
 * What travels is what the source stored in pg_authid, so both sides end with the same verifier
 * and neither needs the clear text.  It is kept in WAL, in one of these forms:
 *
 *		W						withheld, by NOREPLICATEPASSWORD
 *		V<verifier>				empty if the role has none
 *		E<bits> <hex> <key>		encrypted; the key's name is empty for DEFAULT
 *
 * An MD5 verifier is salted with its role's name, so a blank and that name follow it.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "commands/user.h"
#include "libpq/crypt.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "crypto/enckeys.h"
#include "publish/password.h"
#include "secrets/log_mask.h"
#include "store/credential.h"
#include "store/journal.h"

#define SEALED_WITHHELD 'W'
#define SEALED_VERIFIER 'V'
#define SEALED_ENCRYPTED 'E'

#define LEVEL_MD5 10

static const char *
stored_verifier(const char *role)
{
	HeapTuple tuple = SearchSysCache1(AUTHNAME, CStringGetDatum(role));
	const char *verifier;
	Datum value;
	bool isnull;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for role \"%s\"", role);
	value = SysCacheGetAttr(AUTHNAME, tuple, Anum_pg_authid_rolpassword, &isnull);
	verifier = isnull ? "" : TextDatumGetCString(value);
	ReleaseSysCache(tuple);
	return verifier;
}

static CipherKey
message_key(Cipher cipher, const uint8 transport_key[KEY_TRANSPORT_LENGTH])
{
	if (cipher.key_name)
		return enckeys_find(cipher.key_name, cipher.bits);
	return cipher_derive(transport_key, KEY_TRANSPORT_LENGTH, psprintf("AES%d", cipher.bits));
}

static char *
seal_encrypted(Cipher cipher, const char *verifier)
{
	uint8 transport_key[KEY_TRANSPORT_LENGTH];
	CipherKey key;

	key_for_transport(transport_key);
	key = message_key(cipher, transport_key);
	return psprintf("%c%d %s %s", SEALED_ENCRYPTED, cipher.bits,
					cipher_encrypt(&key, cipher.bits, verifier),
					cipher.key_name ? cipher.key_name : "");
}

char *
password_seal(const RuleSet *extract, const char *role)
{
	const char *verifier;

	log_hide_statement();
	if (!extract->options.replicate_password)
		return psprintf("%c", SEALED_WITHHELD);
	verifier = stored_verifier(role);
	if (get_password_type(verifier) == PASSWORD_TYPE_MD5)
		verifier = psprintf("%s %s", verifier, role);
	if (extract->options.password_cipher.bits != 0)
		return seal_encrypted(extract->options.password_cipher, verifier);
	return psprintf("%c%s", SEALED_VERIFIER, verifier);
}

static void
corrupt(const char *role)
{
	ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
			errmsg("ddlgate stream is corrupt: the password of role \"%s\" is malformed", role));
}

static char *
decrypt(const CipherKey *key, Cipher cipher, const char *hex, const char *what)
{
	char *clear = cipher_decrypt(key, cipher.bits, hex);

	if (clear == NULL)
		ereport(ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR),
				errmsg("could not decrypt %s with AES%d key \"%s\"", what, cipher.bits,
					   cipher.key_name ? cipher.key_name : "DEFAULT"),
				errdetail("It was encrypted with another key or algorithm."),
				cipher.key_name
					? errhint("Give the key the same value in each ddlgate.enckeys_file.")
					: errhint("Each server has a DEFAULT key of its own: call "
							  "ddlgate.encrypt_password() on the target."));
	return clear;
}

static char *
open_encrypted(const char *sealed, const char *role, const uint8 *transport_key)
{
	char *hex;
	long bits = strtol(sealed, &hex, 10);
	const char *name = *hex == ' ' ? strchr(++hex, ' ') : NULL;
	Cipher cipher;
	CipherKey key;

	if (name == NULL || (bits != 128 && bits != 192 && bits != 256))
	{
		corrupt(role);
		return NULL;
	}
	cipher = (Cipher){.bits = (int) bits, .key_name = name[1] ? name + 1 : NULL};
	key = message_key(cipher, transport_key);
	return decrypt(&key, cipher, pnstrdup(hex, name - hex),
				   psprintf("the password of role \"%s\"", role));
}

/* NULL if it was withheld. */
static char *
open_sealed(const char *sealed, const char *role, const uint8 *transport_key)
{
	if (sealed[0] == SEALED_VERIFIER)
		return pstrdup(sealed + 1);
	if (sealed[0] == SEALED_ENCRYPTED)
		return open_encrypted(sealed + 1, role, transport_key);
	if (sealed[0] != SEALED_WITHHELD)
		corrupt(role);
	return NULL;
}

static PasswordType
wanted_type(const RuleOptions *options, PasswordType otherwise)
{
	if (options->verifier_level == 0)
		return otherwise;
	return options->verifier_level == LEVEL_MD5 ? PASSWORD_TYPE_MD5 : PASSWORD_TYPE_SCRAM_SHA_256;
}

/* Why the role cannot be given it, or NULL.  Cuts the salt off. */
static const char *
objection_to(char *verifier, const char *role, const RuleOptions *options)
{
	char *salt = strchr(verifier, ' ');
	PasswordType type;

	if (verifier[0] == '\0')
		return NULL;
	if (salt)
		*salt++ = '\0';
	type = get_password_type(verifier);
	if (type == PASSWORD_TYPE_PLAINTEXT)
		corrupt(role);
	if (type != wanted_type(options, type))
		return "USEPASSWORDVERIFIERLEVEL does not admit its kind of verifier";
	if (salt && strcmp(salt, role) != 0)
		return "its MD5 verifier is for another role name";
	return NULL;
}

/* In clear; NULL if the replicat has none. */
static const char *
default_password(const RuleOptions *options)
{
	Cipher cipher = options->default_password_cipher;
	CipherKey key;

	if (options->default_password_alias)
		return credential_password(options->default_password_domain,
								   options->default_password_alias);
	if (options->default_password == NULL || cipher.bits == 0)
		return options->default_password;
	key = password_parameter_key(cipher);
	return decrypt(&key, cipher, options->default_password, "DEFAULTUSERPASSWORD");
}

static void
warn_unchanged(const RuleSet *replicat, const char *role, const char *reason)
{
	const char *message = psprintf("password of role \"%s\" is left as it was: %s", role, reason);

	ereport(WARNING, errmsg("%s", message),
			errhint("Set it by hand, or give replicat \"%s\" DDLOPTIONS DEFAULTUSERPASSWORD or "
					"DEFAULTUSERPASSWORDALIAS.",
					replicat->process));
	if (replicat->options.report)
		journal_report(replicat->process, message);
}

char *
password_unseal(const RuleSet *replicat, const char *sealed, const char *role,
				const uint8 transport_key[KEY_TRANSPORT_LENGTH])
{
	const RuleOptions *options = &replicat->options;
	char *verifier = open_sealed(sealed, role, transport_key);
	const char *objection =
		verifier ? objection_to(verifier, role, options) : "the source did not send it";
	const char *clear;

	if (objection == NULL)
		return verifier;
	clear = default_password(options);
	if (clear != NULL)
		return encrypt_password(wanted_type(options, Password_encryption), role, clear);
	warn_unchanged(replicat, role, objection);
	return NULL;
}
