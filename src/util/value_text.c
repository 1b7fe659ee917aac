/*
 * value_text.c
 *		The settings under which a value becomes text, and text a value, on both ends.
 *
 * The replicat sets them in each of its connections to the source, and around its own reading of
 * values.  No value here holds a blank or a quote, so each can stand in SQL and in libpq's options.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "util/types.h"
#include "util/value_text.h"

/* In place of a type's category. */
#define NAMES_OBJECT 'o'

static const struct
{
	Setting setting;
	Oid type;	   /* whose text depends on it */
	char category; /* or a whole category's */
} pinned[] = {
	{{"array_nulls", "on"}, .category = TYPCATEGORY_ARRAY},
	{{"bytea_output", "hex"}, .type = BYTEAOID},
	{{"DateStyle", "ISO,MDY"}, .category = TYPCATEGORY_DATETIME},
	{{"extra_float_digits", "3"}, .type = FLOAT8OID},
	{{"IntervalStyle", "postgres"}, .type = INTERVALOID},
	{{"lc_monetary", "C"}, .type = MONEYOID},
	{{"quote_all_identifiers", "off"}, .category = NAMES_OBJECT},
	{{"search_path", ""}, .category = NAMES_OBJECT},
	{{"standard_conforming_strings", "on"}},
	{{"TimeZone", "UTC"}, .category = TYPCATEGORY_DATETIME},
	{{"timezone_abbreviations", "Default"}, .category = TYPCATEGORY_DATETIME},
	{{"xmloption", "content"}, .type = XMLOID},
};

int
setting_override(const char *name, const char *value)
{
	int nest_level = NewGUCNestLevel();

	(void) set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
							 false);
	return nest_level;
}

List *
value_text_settings(void)
{
	List *settings = NIL;

	for (size_t i = 0; i < lengthof(pinned); i++)
		settings = lappend(settings, unconstify(Setting *, &pinned[i].setting));
	return settings;
}

/* An extension's type may read any setting, unless its input function is declared immutable. */
static bool
bears_on(size_t index, Oid type)
{
	Oid input;
	Oid parameter;
	char category;
	bool preferred;

	get_type_category_preferred(type, &category, &preferred);
	getTypeInputInfo(type, &input, &parameter);
	if (input >= FirstNormalObjectId)
		return func_volatile(input) != PROVOLATILE_IMMUTABLE;
	return pinned[index].type == (type == FLOAT4OID ? FLOAT8OID : type) ||
		   pinned[index].category == (type_names_object(type) ? NAMES_OBJECT : category);
}

List *
value_text_differing(List *types)
{
	List *settings = NIL;

	foreach_oid (type, types)
		for (size_t i = 0; i < lengthof(pinned); i++)
		{
			const Setting *setting = &pinned[i].setting;

			if (bears_on(i, type) &&
				strcmp(GetConfigOption(setting->name, false, false), setting->value) != 0)
				settings = list_append_unique_ptr(settings, unconstify(Setting *, setting));
		}
	return settings;
}

int
value_text_pin_some(List *settings)
{
	int nest_level = NewGUCNestLevel();

	foreach_ptr (Setting, setting, settings)
		(void) set_config_option(setting->name, setting->value, PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_SAVE, true, 0, false);
	return nest_level;
}

int
value_text_pin(void)
{
	return value_text_pin_some(value_text_settings());
}
