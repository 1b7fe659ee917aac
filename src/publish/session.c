/*
 * session.c
 *		The state of a connection that a statement's meaning depends on, and whether its
 *		statements are captured.
 *
 * search_path is not here: it travels resolved, with the statement's names.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "publish/session.h"
#include "util/compat.h"

static const struct
{
	const char *name;
	SettingUse use;
} settings[] = {
	{"standard_conforming_strings", SETTING_LEXICAL},
	{"backslash_quote", SETTING_LEXICAL},
	{"array_nulls", SETTING_REQUIRED},
	{"bytea_output", SETTING_REQUIRED},
	{"DateStyle", SETTING_REQUIRED},
	{"default_table_access_method", SETTING_REQUIRED},
	{"default_tablespace", SETTING_REQUIRED},
	{"extra_float_digits", SETTING_REQUIRED},
	{"IntervalStyle", SETTING_REQUIRED},
	{"row_security", SETTING_REQUIRED},
	{"TimeZone", SETTING_REQUIRED},
	{"timezone_abbreviations", SETTING_REQUIRED},
	{"transform_null_equals", SETTING_REQUIRED},
	{"xmlbinary", SETTING_REQUIRED},
	{"xmloption", SETTING_REQUIRED},
	{"allow_in_place_tablespaces", SETTING_OPTIONAL},
	{"allow_system_table_mods", SETTING_OPTIONAL},
	{"createrole_self_grant", SETTING_OPTIONAL},
	{"default_text_search_config", SETTING_OPTIONAL},
	{"icu_validation_level", SETTING_OPTIONAL},
	{"lc_monetary", SETTING_OPTIONAL},
	{"lc_numeric", SETTING_OPTIONAL},
	{"lc_time", SETTING_OPTIONAL},
};

/* ddlgate.capture */
static bool capture_enabled = true;

static bool (*replicat_is_running_ddl)(void);

void
session_capture_init(bool (*is_running_ddl)(void))
{
	replicat_is_running_ddl = is_running_ddl;
	DefineCustomBoolVariable("ddlgate.capture", "Captures this connection's DDL.",
							 "When off, its statements stay local; its rows are still replicated.",
							 &capture_enabled, true, PGC_SUSET, 0, NULL, NULL, NULL);
}

bool
session_is_captured(void)
{
	return capture_enabled && !(replicat_is_running_ddl && replicat_is_running_ddl());
}

SettingUse
session_setting_use(const char *name)
{
	for (size_t i = 0; i < lengthof(settings); i++)
		if (strcmp(settings[i].name, name) == 0)
			return settings[i].use;
	return SETTING_UNKNOWN;
}

/* The server finds a setting by comparing names, which is too slow to do for each statement. */
static struct config_generic *
variable_of(size_t number)
{
	static struct config_generic *variables[lengthof(settings)];
	static bool are_found;

	for (size_t i = 0; !are_found && i < lengthof(settings); i++)
		if (GetConfigOption(settings[i].name, true, false) != NULL)
			variables[i] = compat_find_setting(settings[i].name);
	are_found = true;
	return variables[number];
}

static const char *
value_in_effect(struct config_generic *variable)
{
	struct config_enum *choice = (struct config_enum *) variable;
	const char *text;

	if (variable->vartype == PGC_BOOL)
		return *((struct config_bool *) variable)->variable ? "on" : "off";
	if (variable->vartype == PGC_ENUM)
		return config_enum_lookup_by_value(choice, *choice->variable);
	if (variable->vartype != PGC_STRING)
		return pstrdup(GetConfigOption(variable->name, false, false));
	text = *((struct config_string *) variable)->variable;

	/* The server passes over a default tablespace that does not exist. */
	if (text[0] && strcmp(variable->name, "default_tablespace") == 0 &&
		!OidIsValid(get_tablespace_oid(text, true)))
		return "";
	return pstrdup(text);
}

void
session_record(DdlRecord *record, Oid role)
{
	Setting *values = palloc(lengthof(settings) * sizeof(Setting));

	record->role = GetUserNameFromId(role, false);
	record->superuser = superuser_arg(role);
	record->transaction_time = GetCurrentTransactionStartTimestamp();
	record->statement_time = GetCurrentStatementStartTimestamp();
	for (size_t i = 0; i < lengthof(settings); i++)
	{
		if (variable_of(i) == NULL)
			continue; /* this version has no such setting */
		values[i] = (Setting){settings[i].name, value_in_effect(variable_of(i))};
		record->settings = lappend(record->settings, &values[i]);
	}
}

int
session_write_portably(void)
{
	return value_text_pin_some(list_make3(&((Setting){"DateStyle", "ISO"}),
										  &((Setting){"IntervalStyle", "iso_8601"}),
										  &((Setting){"extra_float_digits", "3"})));
}
