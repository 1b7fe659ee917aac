/*
 * circumstances.c
 *		What @GETENV knows of a change besides its values.
 */
#include "postgres.h"

#include <unistd.h>

#include "access/xact.h"
#include "commands/dbcommands.h"
#include "common/username.h"
#include "miscadmin.h"
#include "utils/datetime.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "project/circumstances.h"
#include "rules/date_format.h"
#include "rules/error_codes.h"

static bool
is_same_value(const WireValue *old, const WireValue *new)
{
	return old->kind == WIRE_VALUE_UNSENT || new->kind == WIRE_VALUE_UNSENT ||
		   (old->kind == new->kind &&
			(old->kind == WIRE_VALUE_NULL ||
			 (old->length == new->length &&memcmp(old->data, new->data, old->length) == 0)));
}

const char *
change_optype(const WireTable *table, const RowChange *change)
{
	if (change->action != ROW_UPDATE)
		return change->action == ROW_DELETE ? "DELETE" : "INSERT";
	for (int i = 0; change->old_row != NULL && i < table->ncolumns; i++)
		if (table->columns[i].key && !is_same_value(&change->old_row[i], &change->new_row[i]))
			return "PK UPDATE";
	return "SQL COMPUPDATE";
}

static const char *
time_text(TimestampTz moment)
{
	struct pg_tm tm;
	fsec_t fraction;

	if (timestamp2tm(moment, NULL, &tm, &fraction, NULL, NULL) != 0)
		return NULL;
	return psprintf("%04d-%02d-%02d %02d:%02d:%02d.%06d", tm.tm_year, tm.tm_mon, tm.tm_mday,
					tm.tm_hour, tm.tm_min, tm.tm_sec, (int) fraction);
}

static const char *
number_text(int64 number)
{
	return psprintf(INT64_FORMAT, number);
}

static const char *
host_name(void)
{
	char name[MAXPGPATH] = {0};

	return gethostname(name, sizeof(name) - 1) == 0 ? pstrdup(name) : NULL;
}

static const char *
error_text(const Circumstances *known, EnvironmentKey key)
{
	if (known->sqlstate == 0)
		return NULL;
	if (key == ENVIRONMENT_ERROR_NUMBER)
		return number_text(error_oracle_number(known->sqlstate));
	if (key == ENVIRONMENT_ERROR_TYPE)
		return ERRCODE_TO_CATEGORY(known->sqlstate) == ERRCODE_DATA_EXCEPTION ? "MAP" : "DB";
	return key == ENVIRONMENT_ERROR_STATE ? pstrdup(unpack_sql_state(known->sqlstate))
										  : known->error;
}

const char *
circumstance_text(const Circumstances *known, EnvironmentKey key, const WireTable *table,
				  ProcessKind side)
{
	TimestampTz committed =
		known->commit_time ? known->commit_time : GetCurrentTransactionStartTimestamp();
	char *failure;

	switch (key)
	{
		case ENVIRONMENT_NONE:
		case ENVIRONMENT_UNKNOWN:
			break;
		case ENVIRONMENT_COMMIT_TIME:
			return time_text(committed);
		case ENVIRONMENT_COMMIT_LSN:
			return number_text((int64) known->commit_lsn);
		case ENVIRONMENT_XID:
			return number_text(known->xid);
		case ENVIRONMENT_CHANGE_NUMBER:
			return number_text(known->number);
		case ENVIRONMENT_PART:
			return known->number <= 1 ? "BEGIN" : "MIDDLE";
		case ENVIRONMENT_OPTYPE:
			return known->optype;
		case ENVIRONMENT_IMAGE:
			return known->is_before ? "BEFORE" : "AFTER";
		case ENVIRONMENT_TABLE:
			return relation_label(table->source->name);
		case ENVIRONMENT_ERROR_NUMBER:
		case ENVIRONMENT_ERROR_STATE:
		case ENVIRONMENT_ERROR_MESSAGE:
		case ENVIRONMENT_ERROR_TYPE:
			return error_text(known, key);
		case ENVIRONMENT_PROCESS:
			return known->process;
		case ENVIRONMENT_PROCESS_KIND:
			return side == PROCESS_EXTRACT ? "EXTRACT" : "REPLICAT";
		case ENVIRONMENT_HOST:
			return host_name();
		case ENVIRONMENT_SYSTEM_USER:
			return get_user_name(&failure);
		case ENVIRONMENT_DATABASE:
			return get_database_name(MyDatabaseId);
		case ENVIRONMENT_DATABASE_USER:
			return GetUserNameFromId(GetUserId(), true);
		case ENVIRONMENT_VERSION:
			return GetConfigOption("server_version", false, false);
		case ENVIRONMENT_JULIAN_TIME:
			return number_text(GetCurrentTimestamp() + JULIAN_EPOCH_MICROSECONDS);
		case ENVIRONMENT_LAG_MILLISECONDS:
			return number_text(Max(GetCurrentTimestamp() - committed, 0) / 1000);
		case ENVIRONMENT_LAG_SECONDS:
			return number_text(Max(GetCurrentTimestamp() - committed, 0) / USECS_PER_SEC);
		case ENVIRONMENT_LAG_MINUTES:
			return number_text(Max(GetCurrentTimestamp() - committed, 0) / USECS_PER_MINUTE);
	}
	return NULL;
}
