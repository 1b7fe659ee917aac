/*
 * credential.c
 *		The credential store ddlgate.credential, and passwords that are encrypted within a rule.
 */
#include "postgres.h"

#include "crypto/enckeys.h"
#include "crypto/key.h"
#include "store/catalog.h"
#include "store/credential.h"

#define THE_CREDENTIAL "ddlgate.credential WHERE domain = lower($1) AND alias = lower($2)"

static char *
describe(const char *domain, const char *alias)
{
	return psprintf("credential alias \"%s\" in domain \"%s\"", alias, domain);
}

void
credential_store(const char *domain, const char *alias, const char *password)
{
	const char *args[] = {domain, alias, key_encrypt(password)};

	catalog_execute("INSERT INTO ddlgate.credential VALUES (lower($1), lower($2), $3) "
					"ON CONFLICT (domain, alias) DO UPDATE SET secret = excluded.secret",
					lengthof(args), args);
}

void
credential_delete(const char *domain, const char *alias)
{
	const char *args[] = {domain, alias};

	if (catalog_execute("DELETE FROM " THE_CREDENTIAL, lengthof(args), args) == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("%s does not exist", describe(domain, alias)),
				errhint("Table ddlgate.credential lists the aliases."));
}

char *
credential_password(const char *domain, const char *alias)
{
	const char *args[] = {domain, alias};
	List *rows = catalog_query("SELECT secret FROM " THE_CREDENTIAL, lengthof(args), args);

	if (rows == NIL)
		ereport(ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR),
				errmsg("%s does not exist", describe(domain, alias)),
				errhint("Add it on the target with ddlgate.add_credential()."));
	return key_decrypt(single_value(rows), describe(domain, alias));
}

CipherKey
password_parameter_key(Cipher cipher)
{
	return cipher.key_name ? enckeys_find(cipher.key_name, cipher.bits) : key_for_parameters();
}

char *
password_encrypt(const char *clear, Cipher cipher)
{
	CipherKey key = password_parameter_key(cipher);

	return cipher_encrypt(&key, cipher.bits, clear);
}
