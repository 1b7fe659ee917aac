/*
 * convert_date.c
 *		The function behind @DATE.
 *
 * Fields are read by their place, and any one character passes for a separator.  All times are UTC.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "lib/stringinfo.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/formatting.h"
#include "utils/timestamp.h"

#include "rules/date_format.h"
#include "util/text.h"

#define UNIX_EPOCH_SECONDS ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)
#define NAME_LENGTH 3
#define MOST_DIGITS 18
#define FRACTION_DIGITS 6
#define CTIME_FORMAT "DOWA MMM DD HH:MI:SS YYYY"
#define UNSET (-1)

static int
digits_of(DatePart part)
{
	switch (part.field)
	{
		case DATE_JULIAN_DAY:
		case DATE_JULIAN_MICROSECONDS:
		case DATE_UNIX_SECONDS:
			return MOST_DIGITS;
		case DATE_WEEKDAY_FROM_0:
		case DATE_WEEKDAY_FROM_1:
			return 1;
		case DATE_HOUR:
			return 2;
		default:
			return part.length;
	}
}

static int64
read_name(const char **text, const char *const *names)
{
	for (int i = 0; names[i] != NULL; i++)
		if (pg_strncasecmp(*text, names[i], NAME_LENGTH) == 0)
		{
			*text += NAME_LENGTH;
			return i + 1;
		}
	return UNSET;
}

static int64
read_field(const char **text, DatePart part)
{
	int count = (int) Min(strspn(*text, "0123456789"), digits_of(part));
	int64 number = count > 0 ? pg_strtoint64(pnstrdup(*text, count)) : UNSET;

	if (part.field == DATE_MONTH_NAME || part.field == DATE_WEEKDAY_NAME)
		return read_name(text, part.field == DATE_MONTH_NAME ? months : days);
	*text += count;
	for (; part.field == DATE_FRACTION && count < FRACTION_DIGITS; count++)
		number = Max(number, 0) * 10;
	return number;
}

/* A text may end before the time of day or the fraction, as a date column's does. */
static bool
read_fields(const char *format, const char *text, int64 fields[DATE_FIELDS])
{
	for (text += strspn(text, " "); *format != '\0'; format += date_format_part(format).length)
	{
		DatePart part = date_format_part(format);

		if (part.field == DATE_OTHER && *format == '.' && (*text == '+' || *text == '-'))
			return true;
		if (part.field == DATE_OTHER)
			text += *text != '\0';
		else if (*text == '\0' && part.field >= DATE_HOUR && part.field <= DATE_FRACTION)
			continue;
		else if ((fields[part.field] = read_field(&text, part)) == UNSET)
			return false;
	}
	return true;
}

static int64
field_or(const int64 fields[DATE_FIELDS], DateField field, int64 otherwise)
{
	return fields[field] != UNSET ? fields[field] : otherwise;
}

static bool
find_day(const int64 fields[DATE_FIELDS], int64 *day)
{
	int64 within = field_or(fields, DATE_SHORT_YEAR, 70);
	int year = (int) field_or(fields, DATE_YEAR,
							  field_or(fields, DATE_CENTURY, within < 50 ? 20 : 19) * 100 + within);
	int month = (int) field_or(fields, DATE_MONTH, field_or(fields, DATE_MONTH_NAME, 1));
	int of_month = (int) field_or(fields, DATE_DAY, 1);
	int of_year = (int) field_or(fields, DATE_DAY_OF_YEAR, 1);

	if (year < 1 || month < 1 || month > MONTHS_PER_YEAR || of_month < 1 ||
		of_month > day_tab[isleap(year)][month - 1] || of_year < 1 || of_year > 365 + isleap(year))
		return false;
	*day = field_or(fields, DATE_JULIAN_DAY,
					fields[DATE_DAY_OF_YEAR] != UNSET ? date2j(year, 1, 1) + of_year - 1
													  : date2j(year, month, of_month));
	return true;
}

static bool
find_moment(const int64 fields[DATE_FIELDS], Timestamp *moment)
{
	int64 hour = field_or(fields, DATE_HOUR, 0);
	int64 minute = field_or(fields, DATE_MINUTE, 0);
	int64 second = field_or(fields, DATE_SECOND, 0);
	int64 day;

	if (fields[DATE_JULIAN_MICROSECONDS] != UNSET)
	{
		*moment = fields[DATE_JULIAN_MICROSECONDS] - JULIAN_EPOCH_MICROSECONDS;
		return true;
	}
	if (fields[DATE_UNIX_SECONDS] != UNSET)
		return !pg_mul_s64_overflow(fields[DATE_UNIX_SECONDS] - UNIX_EPOCH_SECONDS, USECS_PER_SEC,
									moment);
	if (!find_day(fields, &day) || day >= TIMESTAMP_END_JULIAN || hour >= HOURS_PER_DAY ||
		minute >= MINS_PER_HOUR || second >= SECS_PER_MINUTE)
		return false;
	*moment = (day - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY + hour * USECS_PER_HOUR +
			  minute * USECS_PER_MINUTE + second * USECS_PER_SEC +
			  field_or(fields, DATE_FRACTION, 0);
	return true;
}

static char *
write_fields(const char *format, Timestamp moment, const struct pg_tm *tm, fsec_t fraction)
{
	int day = date2j(tm->tm_year, tm->tm_mon, tm->tm_mday);
	const int64 numbers[DATE_FIELDS] = {
		[DATE_YEAR] = tm->tm_year,
		[DATE_SHORT_YEAR] = tm->tm_year % 100,
		[DATE_CENTURY] = tm->tm_year / 100,
		[DATE_MONTH] = tm->tm_mon,
		[DATE_DAY_OF_YEAR] = day - date2j(tm->tm_year, 1, 1) + 1,
		[DATE_DAY] = tm->tm_mday,
		[DATE_WEEKDAY_FROM_0] = j2day(day),
		[DATE_WEEKDAY_FROM_1] = j2day(day) + 1,
		[DATE_HOUR] = tm->tm_hour,
		[DATE_MINUTE] = tm->tm_min,
		[DATE_SECOND] = tm->tm_sec,
		[DATE_JULIAN_DAY] = day,
		[DATE_JULIAN_MICROSECONDS] = moment + JULIAN_EPOCH_MICROSECONDS,
		[DATE_UNIX_SECONDS] = (moment - fraction) / USECS_PER_SEC + UNIX_EPOCH_SECONDS};
	StringInfo out = makeStringInfo();

	for (; *format != '\0'; format += date_format_part(format).length)
	{
		DatePart part = date_format_part(format);

		if (part.field == DATE_OTHER)
			appendStringInfoChar(out, *format);
		else if (part.field == DATE_MONTH_NAME || part.field == DATE_WEEKDAY_NAME)
			appendStringInfoString(out, asc_toupper(part.field == DATE_MONTH_NAME
														? months[tm->tm_mon - 1]
														: days[j2day(day)],
													NAME_LENGTH));
		else if (part.field == DATE_FRACTION)
			appendStringInfo(out, "%.*s", part.length, psprintf("%06d", (int) fraction));
		else
			appendStringInfo(out, "%0*lld", digits_of(part) == MOST_DIGITS ? 1 : digits_of(part),
							 (long long) numbers[part.field]);
	}
	return out->data;
}

static const char *
format_of(Datum given)
{
	const char *format = TextDatumGetCString(given);

	return text_replace(format, "cdate", CTIME_FORMAT);
}

/* NULL if a text is, or if they make no date. */
PG_FUNCTION_INFO_V1(ddlgate_convert_date);
Datum
ddlgate_convert_date(PG_FUNCTION_ARGS)
{
	int64 fields[DATE_FIELDS];
	Timestamp moment;
	struct pg_tm tm;
	fsec_t fraction;
	Datum *given;
	bool *nulls;
	int count;

	deconstruct_array(PG_GETARG_ARRAYTYPE_P(1), TEXTOID, -1, false, TYPALIGN_INT, &given, &nulls,
					  &count);
	for (int field = 0; field < DATE_FIELDS; field++)
		fields[field] = UNSET;
	for (int i = 0; i + 1 < count; i += 2)
		if (nulls[i] || nulls[i + 1] ||
			!read_fields(format_of(given[i]), TextDatumGetCString(given[i + 1]), fields))
			PG_RETURN_NULL();
	if (!find_moment(fields, &moment) ||
		timestamp2tm(moment, NULL, &tm, &fraction, NULL, NULL) != 0 || tm.tm_year < 1 ||
		tm.tm_year > 9999)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(
		cstring_to_text(write_fields(format_of(PG_GETARG_DATUM(0)), moment, &tm, fraction)));
}
