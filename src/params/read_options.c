/*
 * read_options.c
 *		DDLOPTIONS, DBOPTIONS and TRANLOGOPTIONS, and the parameters that set one option.
 *
 * Options take effect as they are read, so lines add up and the later of two opposites wins.
 */
#include "postgres.h"

#include "utils/formatting.h"

#include "params/reader.h"

#define SWITCH(name, side, field, to)                                                              \
	{                                                                                              \
		name, read_option_switch, side, .flag = offsetof(RuleOptions, field), .value = (to)        \
	}

#define DEFAULT_DOMAIN "OracleGoldenGate"
#define MAX_TAG_DIGITS 4000

void
read_option_switch(Reader *reader, const Keyword *keyword)
{
	*(bool *) ((char *) &reader->rules->options + keyword->flag) = keyword->value;
}

static void
read_map_schemas(Reader *reader, const Keyword *keyword)
{
	reader->rules->options.map_schemas = true;
	reader->map_schemas = reader->lexer.previous;
}

static void
read_remove_comments(Reader *reader, const Keyword *keyword)
{
	bool after = reader_accept(reader, "AFTER");

	if (!after)
		reader_accept(reader, "BEFORE");
	reader->rules->options.remove_comments = after ? COMMENTS_REMOVE_AFTER : COMMENTS_REMOVE_BEFORE;
	reader_write(reader, "%s", after ? "AFTER" : "BEFORE");
}

static void
read_session_schema(Reader *reader, const Keyword *keyword)
{
	SchemaMap *map = reader_alloc(reader, sizeof(SchemaMap));

	map->source = read_identifier(reader, "a schema name");
	reader_expect(reader, "TARGET");
	map->target = read_identifier(reader, "a schema name");
	reader_write(reader, "%s TARGET %s", identifier_text(map->source),
				 identifier_text(map->target));
	reader_append(reader, &reader->rules->options.session_schemas, map);
}

static const char *const algorithms[] = {"AES128", "AES192", "AES256", "BLOWFISH", NULL};

/* [algorithm] ENCRYPTKEY {name | DEFAULT} */
static Cipher
read_cipher(Reader *reader)
{
	static const int bits[] = {128, 192, 256};
	Cipher cipher = {256, NULL};
	Token token = reader->lexer.token;

	if (reader_at(reader, "BLOWFISH"))
	{
		token.secret = false;
		reader_refuse(reader, &token, "Use AES128, AES192 or AES256.");
	}
	if (!reader_at(reader, "ENCRYPTKEY"))
		cipher.bits = bits[reader_choose(reader, algorithms, "AES128, AES192 or AES256")];
	reader_expect(reader, "ENCRYPTKEY");

	/* The password has been read, so messages may show the later words of this line. */
	reader->lexer.secret_line = 0;
	if (!reader_accept(reader, "DEFAULT"))
		cipher.key_name = read_word(reader, "a key name or DEFAULT");
	if (cipher.key_name != NULL && pg_strcasecmp(cipher.key_name, "DEFAULT") == 0)
		cipher.key_name = NULL;
	return cipher;
}

static void
write_cipher(Reader *reader, Cipher cipher)
{
	reader_write(reader, "AES%d ENCRYPTKEY %s", cipher.bits,
				 cipher.key_name != NULL ? word_text(cipher.key_name) : "DEFAULT");
}

static void
read_password(Reader *reader, const Keyword *keyword)
{
	reader->rules->options.password_cipher = read_cipher(reader);
	write_cipher(reader, reader->rules->options.password_cipher);
}

/* Text that is not hexadecimal may be a clear password and cannot be decrypted, so it goes. */
static const char *
unless_clear(const Reader *reader, const Token *token, const char *encrypted)
{
	if (encrypted[strspn(encrypted, "0123456789ABCDEFabcdef")] == '\0')
		return encrypted;
	reader_tell(reader, WARNING, token,
				"the text before ENCRYPTKEY is not from ddlgate.encrypt_password(), so it is not "
				"kept, and a statement that needs it will abend");
	return "00";
}

static void
read_default_password(Reader *reader, const Keyword *keyword)
{
	RuleOptions *options = &reader->rules->options;
	Token token = reader->lexer.token;
	const char *password = read_word(reader, "a password after DEFAULTUSERPASSWORD");
	Cipher cipher = {0};

	if (*password == '\0')
		reader_fail(reader, &token, NULL, "the password after DEFAULTUSERPASSWORD is empty");
	if (token_is_any(&reader->lexer.token, algorithms) || reader_at(reader, "ENCRYPTKEY"))
	{
		cipher = read_cipher(reader);
		password = unless_clear(reader, &token, password);
	}
	else if (reader->params->encrypt != NULL)
	{
		cipher.bits = 256;
		password = reader_keep(reader, reader->params->encrypt(password, cipher));
	}
	options->default_password = password;
	options->default_password_cipher = cipher;
	options->default_password_alias = options->default_password_domain = NULL;
	reader_write(reader, "%s", word_text(password));
	if (cipher.bits != 0)
		write_cipher(reader, cipher);
}

static void
read_password_alias(Reader *reader, const Keyword *keyword)
{
	RuleOptions *options = &reader->rules->options;

	options->default_password = NULL;
	options->default_password_cipher = (Cipher){0};
	options->default_password_alias = read_word(reader, "an alias");
	options->default_password_domain =
		reader_accept(reader, "DOMAIN") ? read_word(reader, "a domain") : DEFAULT_DOMAIN;
	reader_write(reader, "%s DOMAIN %s", word_text(options->default_password_alias),
				 word_text(options->default_password_domain));
}

static void
read_verifier_level(Reader *reader, const Keyword *keyword)
{
	reader->rules->options.verifier_level = read_integer(reader, keyword->name, 10, 11);
	reader_write(reader, "%d", reader->rules->options.verifier_level);
}

/* Whole bytes in upper case, so that equal tags are equal strings. */
static const char *
read_tag(Reader *reader)
{
	const char *digits = reader->lexer.token.text;
	size_t count;

	if (pg_strncasecmp(digits, "0x", 2) == 0)
		digits += 2;
	count = strspn(digits, "0123456789abcdefABCDEF");
	if (count == 0 || count > MAX_TAG_DIGITS || digits[count] != '\0')
		reader_expected(reader, "a tag in hexadecimal digits", NULL);
	lexer_take(&reader->lexer);
	digits = psprintf("%s%s", count % 2 == 1 ? "0" : "", asc_toupper(digits, count));
	reader_write(reader, "%s", digits);
	return reader_keep(reader, digits);
}

static void
read_settag(Reader *reader, const Keyword *keyword)
{
	reader->rules->options.tag = read_tag(reader);
}

void
read_excludetag(Reader *reader, const Keyword *keyword)
{
	const char *tag = "+";

	if (reader_accept(reader, tag))
		reader_write(reader, "%s", tag);
	else
		tag = read_tag(reader);
	reader_append(reader, &reader->rules->options.excluded_tags, tag);
}

void
read_excludeuser(Reader *reader, const Keyword *keyword)
{
	const char *name = read_identifier(reader, "a role name");

	reader_write(reader, "%s", identifier_text(name));
	reader_append(reader, &reader->rules->options.excluded_users, name);
}

void
read_grouptransops(Reader *reader, const Keyword *keyword)
{
	reader->rules->options.group_operations = read_integer(reader, keyword->name, 1, PG_INT32_MAX);
	reader_write(reader, "%d", reader->rules->options.group_operations);
}

/* Release 1.0 took any number, and ignored it. */
void
read_parallelism(Reader *reader, const Keyword *keyword)
{
	int count = read_integer(reader, keyword->name, 0, PG_INT32_MAX);

	if (count > MOST_PARALLELISM)
		reader_tell(reader, WARNING, &reader->keyword, "%s is cut to its limit of %d",
					keyword->name, MOST_PARALLELISM);
	reader->rules->options.parallelism = Min(count, MOST_PARALLELISM);
	reader_write(reader, "%d", reader->rules->options.parallelism);
}

/* A line whose options are all ignored leaves no rule. */
void
read_options(Reader *reader, const Keyword *keyword)
{
	bool obeyed = false;

	do
	{
		const Keyword *option = reader_look_up(reader, keyword->options);

		if (option == NULL)
		{
			skip_option(reader);
			continue;
		}
		appendStringInfo(&reader->out, "%s %s", obeyed ? "," : "", option->name);
		obeyed = true;
		lexer_take(&reader->lexer);
		option->read(reader, option);
	} while (!reader_at_end(reader));
	if (!obeyed)
		resetStringInfo(&reader->out);
}

static const Keyword obeyed_ddloptions[] = {
	SWITCH("REPORT", SIDE_BOTH, report, true),
	SWITCH("NOREPORT", SIDE_BOTH, report, false),
	{"REMOVECOMMENTS", read_remove_comments, SIDE_BOTH},
	SWITCH("GETAPPLOPS", SIDE_EXTRACT, ddl_applops, true),
	SWITCH("IGNOREAPPLOPS", SIDE_EXTRACT, ddl_applops, false),
	SWITCH("GETREPLICATES", SIDE_EXTRACT, ddl_replicates, true),
	SWITCH("IGNOREREPLICATES", SIDE_EXTRACT, ddl_replicates, false),
	SWITCH("CAPTUREGLOBALTEMPTABLE", SIDE_EXTRACT, capture_global_temp, true),
	SWITCH("PRUNEDEPENDENCIES", SIDE_EXTRACT, prunes, true),
	SWITCH("REPLICATEPASSWORD", SIDE_EXTRACT, replicate_password, true),
	SWITCH("NOREPLICATEPASSWORD", SIDE_EXTRACT, replicate_password, false),
	{"PASSWORD", read_password, SIDE_EXTRACT},
	SWITCH("NOTAG", SIDE_REPLICAT, notag, true),
	SWITCH("UPDATEMETADATA", SIDE_REPLICAT, update_metadata, true),
	SWITCH("IGNOREMAPPING", SIDE_REPLICAT, ignore_mapping, true),
	SWITCH("MAPDERIVED", SIDE_REPLICAT, map_derived, true),
	SWITCH("NOMAPDERIVED", SIDE_REPLICAT, map_derived, false),
	SWITCH("_USEOWNERFORSESSION", SIDE_REPLICAT, use_owner_for_session, true),
	{"MAPSESSIONSCHEMA", read_session_schema, SIDE_REPLICAT},
	{"MAPSCHEMAS", read_map_schemas, SIDE_REPLICAT},
	{"DEFAULTUSERPASSWORD", read_default_password, SIDE_REPLICAT},
	{"DEFAULTUSERPASSWORDALIAS", read_password_alias, SIDE_REPLICAT},
	{"USEPASSWORDVERIFIERLEVEL", read_verifier_level, SIDE_REPLICAT},
	{NULL}};
static const char *const ignored_ddloptions[] = {"ADDTRANDATA", "CROSSRENAME", "NOCROSSRENAME",
												 NULL};
const Vocabulary ddloptions = {"DDLOPTIONS option", obeyed_ddloptions, ignored_ddloptions};

static const Keyword obeyed_dboptions[] = {
	{"SETTAG", read_settag, SIDE_REPLICAT},
	SWITCH("NOSUPPRESSTRIGGERS", SIDE_REPLICAT, fires_triggers, true),
	SWITCH("SUPPRESSTRIGGERS", SIDE_BOTH, fires_triggers, false),
	{NULL}};
const Vocabulary dboptions = {"DBOPTIONS option", obeyed_dboptions, ignored_dboptions,
							  refused_dboptions};

static const Keyword obeyed_tranlogoptions[] = {{"EXCLUDETAG", read_excludetag, SIDE_EXTRACT},
												{"EXCLUDEUSER", read_excludeuser, SIDE_EXTRACT},
												{NULL}};
const Vocabulary tranlogoptions = {"TRANLOGOPTIONS option", obeyed_tranlogoptions,
								   ignored_tranlogoptions, refused_tranlogoptions};
