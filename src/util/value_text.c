/*
 * value_text.c
 *		The settings under which a value becomes text, and text a value, on both ends.
 *
 * The replicat sets them in each of its connections to the source, and around its own reading of
 * values.  No value here holds a blank or a quote, so each can stand in SQL and in libpq's options.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "util/value_text.h"

static const Setting pinned[] = {
	{"array_nulls", "on"},
	{"bytea_output", "hex"},
	{"DateStyle", "ISO,MDY"},
	{"extra_float_digits", "3"},
	{"IntervalStyle", "postgres"},
	{"lc_monetary", "C"},
	{"quote_all_identifiers", "off"},
	{"search_path", ""},
	{"standard_conforming_strings", "on"},
	{"TimeZone", "UTC"},
	{"timezone_abbreviations", "Default"},
	{"xmloption", "content"},
};

List *
value_text_settings(void)
{
	List *settings = NIL;

	for (size_t i = 0; i < lengthof(pinned); i++)
		settings = lappend(settings, unconstify(Setting *, &pinned[i]));
	return settings;
}

int
value_text_pin(void)
{
	int nest_level = NewGUCNestLevel();

	/* Some take a system call or a file to set, even to the value that they have. */
	for (size_t i = 0; i < lengthof(pinned); i++)
		if (strcmp(GetConfigOption(pinned[i].name, false, false), pinned[i].value) != 0)
			(void) set_config_option(pinned[i].name, pinned[i].value, PGC_USERSET, PGC_S_SESSION,
									 GUC_ACTION_SAVE, true, 0, false);
	return nest_level;
}
