/*
 * source_defaults.c
 *		The settings under which a load's statements compute.
 *
 * A load copies rows, but it computes materialized views and index entries, and validates some
 * constraints.  A streamed statement does that under its connection's settings.  A load's has no
 * such connection, so it gets what a new connection to the source starts with.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "sync/job/source_defaults.h"

static const struct
{
	const char *name;
	bool bears_on_dump; /* pg_dump's text could be read otherwise */
} computing[] = {
	{"array_nulls", true},
	{"bytea_output", false},
	{"DateStyle", false},
	{"default_text_search_config", false},
	{"extra_float_digits", false},
	{"IntervalStyle", false},
	{"lc_monetary", true},
	{"lc_numeric", false},
	{"lc_time", false},
	{"standard_conforming_strings", true},
	{"TimeZone", false},
	{"timezone_abbreviations", false},
	{"transform_null_equals", true},
	{"xmlbinary", false},
	{"xmloption", true},
};

/* Few definitions compute anything, so a time zone or locale that is lacking here stops none. */
static bool
is_known_here(const Setting *setting)
{
	return set_config_option(setting->name, setting->value, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SET, false, DEBUG1, false) != 0;
}

SourceDefaults
source_defaults_fetch(Source *source)
{
	/* The connection has pinned its own settings with SET, which leaves reset_val alone. */
	List *rows = source_query(source, "SELECT name, reset_val FROM pg_settings"
									  " WHERE context = 'user' AND reset_val IS NOT NULL");
	SourceDefaults defaults = {0};

	foreach_ptr (const QueryRow, row, rows)
		for (size_t i = 0; i < lengthof(computing); i++)
		{
			Setting *setting;

			if (strcmp(column_text(row, "name"), computing[i].name) != 0)
				continue;
			setting = palloc(sizeof(Setting));
			*setting = (Setting){computing[i].name, column_text(row, "reset_val")};
			defaults.for_refresh = lappend(defaults.for_refresh, setting);
			if (!computing[i].bears_on_dump && is_known_here(setting))
				defaults.for_dump = lappend(defaults.for_dump, setting);
		}
	return defaults;
}

static bool
has_setting(List *settings, const char *name)
{
	foreach_ptr (Setting, setting, settings)
		if (strcmp(setting->name, name) == 0)
			return true;
	return false;
}

List *
source_defaults_over(List *defaults, List *settings)
{
	List *merged = list_copy(defaults);

	foreach_ptr (Setting, setting, settings)
		if (!has_setting(defaults, setting->name))
			merged = lappend(merged, setting);
	return merged;
}
