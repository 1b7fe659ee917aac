/*
 * date_format.c
 *		The formats of @DATE.
 */
#include "postgres.h"

#include "rules/date_format.h"

#define FRACTION_DIGITS 6

/* A name comes before any that it starts with. */
static const struct
{
	const char *name;
	DateField field;
} fields[] = {{"YYYY", DATE_YEAR},
			  {"YY", DATE_SHORT_YEAR},
			  {"CDATE", DATE_CTIME},
			  {"CC", DATE_CENTURY},
			  {"C", DATE_UNIX_SECONDS},
			  {"MMM", DATE_MONTH_NAME},
			  {"MM", DATE_MONTH},
			  {"MI", DATE_MINUTE},
			  {"DDD", DATE_DAY_OF_YEAR},
			  {"DD", DATE_DAY},
			  {"DOW0", DATE_WEEKDAY_FROM_0},
			  {"DOW1", DATE_WEEKDAY_FROM_1},
			  {"DOWA", DATE_WEEKDAY_NAME},
			  {"HH24", DATE_HOUR},
			  {"HH", DATE_HOUR},
			  {"SS", DATE_SECOND},
			  {"JUL", DATE_JULIAN_DAY},
			  {"JTSGMT", DATE_JULIAN_MICROSECONDS},
			  {"JTSLCT", DATE_JULIAN_MICROSECONDS},
			  {"JTS", DATE_JULIAN_MICROSECONDS},
			  {"TTS", DATE_TANDEM},
			  {"PHAMIS", DATE_TANDEM}};

DatePart
date_format_part(const char *format)
{
	int fraction = (int) strspn(format, "Ff");

	if (fraction > 0)
		return (DatePart){DATE_FRACTION, Min(fraction, FRACTION_DIGITS)};
	for (size_t i = 0; i < lengthof(fields); i++)
		if (pg_strncasecmp(format, fields[i].name, strlen(fields[i].name)) == 0)
			return (DatePart){fields[i].field, (int) strlen(fields[i].name)};
	return (DatePart){DATE_OTHER, 1};
}

const char *
date_format_fault(const char *format)
{
	for (const char *at = format; *at != '\0'; at += date_format_part(at).length)
	{
		DatePart part = date_format_part(at);

		if (part.field == DATE_TANDEM)
			return psprintf("%.*s is a Tandem format, which is not supported", part.length, at);
		if (part.field == DATE_OTHER && !IS_HIGHBIT_SET(*at) && isalpha((unsigned char) *at) &&
			*at != 'T')
			return psprintf("date format '%s' has no field \"%c\"", format, *at);
	}
	return *format == '\0' ? "a date format is empty" : NULL;
}
