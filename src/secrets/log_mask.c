/*
 * log_mask.c
 *		Keeping passwords out of the server log.
 *
 * An error raised anywhere in the server can quote the statement in hand, so lines are masked as
 * they are written rather than where they are raised.  Only those of ddlgate's workers and of
 * statements that asked for it are touched.  Nothing is decided by looking at a statement's text,
 * which would let any role keep its work out of the log.
 */
#include "postgres.h"

#include "access/xact.h"
#include "postmaster/bgworker.h"
#include "tcop/tcopprot.h"

#include "secrets/log_mask.h"
#include "secrets/secrets.h"

static emit_log_hook_type next_log_hook;

/* The start time of the statement to hide.  Unlike a flag, it needs no reset after an error. */
static TimestampTz hidden_statement;

static void
mask_field(char **field)
{
	const char *masked = ddl_mask_secrets(*field);

	if (masked != *field)
	{
		pfree(*field);
		*field = unconstify(char *, masked);
	}
}

static void
mask_fields(ErrorData *error)
{
	mask_field(&error->message);
	mask_field(&error->detail);
	mask_field(&error->detail_log);
	mask_field(&error->hint);
	mask_field(&error->context);
	mask_field(&error->internalquery);
}

static void
mask_log_line(ErrorData *error)
{
	if (MyBgworkerEntry && strcmp(MyBgworkerEntry->bgw_library_name, "ddlgate") == 0)
	{
		mask_fields(error);
		error->hide_stmt |= ddl_mask_secrets(debug_query_string) != debug_query_string;
	}
	else if (hidden_statement != 0 && hidden_statement == GetCurrentStatementStartTimestamp())
	{
		mask_fields(error);
		error->hide_stmt = true;
		error->hide_ctx = true;
	}
	if (next_log_hook)
		next_log_hook(error);
}

void
log_mask_init(void)
{
	next_log_hook = emit_log_hook;
	emit_log_hook = mask_log_line;
}

void
log_hide_statement(void)
{
	hidden_statement = GetCurrentStatementStartTimestamp();
}
