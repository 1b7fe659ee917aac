/*
 * enckeys.c
 *		The named keys in ddlgate.enckeys_file.
 *
 * Each line is "name 0xHEX", as in GoldenGate's ENCKEYS.  The file is read whenever a key is
 * needed, which is rare, so that mending it takes no reload.  No error quotes its contents.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "crypto/enckeys.h"
#include "crypto/key_file.h"

#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static char *enckeys_file;

void
enckeys_init(void)
{
	DefineCustomStringVariable("ddlgate.enckeys_file", "File of the keys that ENCRYPTKEY names.",
							   "A relative path starts at the data directory.", &enckeys_file, "",
							   PGC_SUSET, GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
}

static void
refuse(const char *name, const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR),
			errmsg("could not use encryption key \"%s\": %s", name, problem),
			errhint("On source and target, ddlgate.enckeys_file must name a file with permissions "
					"0600 that has the same line \"%s 0x<hex digits>\".",
					name));
}

static char *
read_file(const char *name)
{
	const char *problem = "ddlgate.enckeys_file is not set";
	StringInfoData contents = {0};

	if (enckeys_file && *enckeys_file)
		problem = key_file_read(enckeys_file, false, &contents);
	if (problem)
		refuse(name, problem);
	return contents.data + strspn(contents.data, BYTE_ORDER_MARK);
}

/* The word after the name; NULL if the line is another key's, or a comment. */
static const char *
value_on_line(char *line, const char *name)
{
	char *rest;
	const char *word = strtok_r(line, BLANKS, &rest);

	if (word == NULL || pg_strcasecmp(word, name) != 0)
		return NULL;
	word = strtok_r(NULL, BLANKS, &rest);
	return word ? word : "";
}

static const char *
find_value(const char *name)
{
	const char *found = NULL;
	char *rest;

	for (char *line = strtok_r(read_file(name), "\n", &rest); line;
		 line = strtok_r(NULL, "\n", &rest))
	{
		const char *value = value_on_line(line, name);

		if (value && found && pg_strcasecmp(value, found) != 0)
			refuse(name, psprintf("key file \"%s\" gives it two values", enckeys_file));
		if (value)
			found = value;
	}
	if (found == NULL)
		refuse(name, psprintf("it is not in key file \"%s\"", enckeys_file));
	return found;
}

CipherKey
enckeys_find(const char *name, int bits)
{
	const char *value = find_value(name);
	size_t length = 0;
	uint8 *bytes = pg_strncasecmp(value, "0x", 2) == 0 ? cipher_from_hex(value + 2, &length) : NULL;

	if (bytes == NULL)
		refuse(name, psprintf("its value in key file \"%s\" is not 0x and pairs of hex digits",
							  enckeys_file));
	if (length * BITS_PER_BYTE < (size_t) bits)
		refuse(name, psprintf("it has %zu bits in key file \"%s\", and AES%d needs %d",
							  length * BITS_PER_BYTE, enckeys_file, bits, bits));

	/* The key is derived rather than cut short, so that all of a longer one counts. */
	return cipher_derive(bytes, length, psprintf("AES%d", bits));
}
