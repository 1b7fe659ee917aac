/*
 * password_calls.c
 *		add_credential, drop_credential and encrypt_password.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"

#include "admin/call.h"
#include "secrets/log_mask.h"
#include "store/credential.h"

PG_FUNCTION_INFO_V1(ddlgate_add_credential);
PG_FUNCTION_INFO_V1(ddlgate_drop_credential);
PG_FUNCTION_INFO_V1(ddlgate_encrypt_password);

static const char *
filled_argument(FunctionCallInfo fcinfo, int number, const char *name)
{
	const char *value = PG_ARGISNULL(number) ? "" : text_to_cstring(PG_GETARG_TEXT_PP(number));

	if (value[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must not be null or empty", name));
	return value;
}

Datum
ddlgate_add_credential(PG_FUNCTION_ARGS)
{
	const char *alias;
	const char *password;

	log_hide_statement();
	call_require_superuser();
	alias = filled_argument(fcinfo, 0, "alias");
	password = filled_argument(fcinfo, 1, "password");
	credential_store(filled_argument(fcinfo, 2, "domain"), alias, password);
	PG_RETURN_VOID();
}

Datum
ddlgate_drop_credential(PG_FUNCTION_ARGS)
{
	const char *alias = filled_argument(fcinfo, 0, "alias");

	call_require_superuser();
	credential_delete(filled_argument(fcinfo, 1, "domain"), alias);
	PG_RETURN_VOID();
}

static int
algorithm_bits(const char *algorithm)
{
	for (int bits = 128; bits <= 256; bits += 64)
		if (pg_strcasecmp(algorithm, psprintf("AES%d", bits)) == 0)
			return bits;

	/* Any other word is not quoted: it may be the password, in the wrong place. */
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			pg_strcasecmp(algorithm, "BLOWFISH") == 0
				? errmsg("algorithm BLOWFISH is not supported")
				: errmsg("unknown algorithm"),
			errhint("Use AES128, AES192 or AES256."));
}

Datum
ddlgate_encrypt_password(PG_FUNCTION_ARGS)
{
	const char *password;
	Cipher cipher;

	log_hide_statement();
	call_require_superuser();
	password = filled_argument(fcinfo, 0, "password");
	cipher.bits = algorithm_bits(filled_argument(fcinfo, 1, "algorithm"));
	cipher.key_name = filled_argument(fcinfo, 2, "key_name");
	if (pg_strcasecmp(cipher.key_name, "DEFAULT") == 0)
		cipher.key_name = NULL;
	PG_RETURN_TEXT_P(cstring_to_text(password_encrypt(password, cipher)));
}
