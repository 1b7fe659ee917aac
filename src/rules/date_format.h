/*
 * date_format.h
 *		The formats of @DATE.
 */
#ifndef DDLGATE_RULES_DATE_FORMAT_H
#define DDLGATE_RULES_DATE_FORMAT_H

#include "datatype/timestamp.h"

/* Julian days begin at noon. */
#define JULIAN_EPOCH_MICROSECONDS (POSTGRES_EPOCH_JDATE * USECS_PER_DAY - USECS_PER_DAY / 2)

typedef enum DateField
{
	DATE_OTHER, /* a character that stands for itself */
	DATE_YEAR,
	DATE_SHORT_YEAR,
	DATE_CENTURY,
	DATE_MONTH_NAME,
	DATE_MONTH,
	DATE_DAY_OF_YEAR,
	DATE_DAY,
	DATE_WEEKDAY_FROM_0,
	DATE_WEEKDAY_FROM_1,
	DATE_WEEKDAY_NAME,
	DATE_HOUR,
	DATE_MINUTE,
	DATE_SECOND,
	DATE_FRACTION,
	DATE_JULIAN_DAY,
	DATE_JULIAN_MICROSECONDS,
	DATE_UNIX_SECONDS,
	DATE_CTIME,
	DATE_TANDEM,
	DATE_FIELDS
} DateField;

typedef struct DatePart
{
	DateField field;
	int length; /* in the format */
} DatePart;

/* The part that a format starts with.  It must not be empty. */
extern DatePart date_format_part(const char *format);

/* What is wrong with a format, or NULL. */
extern const char *date_format_fault(const char *format);

#endif
