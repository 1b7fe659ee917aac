/*
 * own_tables.c
 *		Keeping ddlgate's own tables out of other output plugins' streams.
 *
 * A rewrite can give one a new TOAST table, which is then renamed after its table.  That
 * must be marked in the same transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "store/catalog.h"
#include "store/own_tables.h"
#include "util/unpublished.h"

static object_access_hook_type next_access_hook;
static List *altered_toasts; /* OIDs, in the top transaction's memory */

void
own_tables_unpublish(void)
{
	foreach_ptr (
		const QueryRow, row,
		catalog_query("SELECT oid FROM pg_class WHERE relnamespace = 'ddlgate'::regnamespace"
					  " AND relkind = 'r' AND relrewrite = 0",
					  0, NULL))
		relation_set_unpublished(column_oid(row, "oid"), true);
}

static void
note_toast(ObjectAccessType access, Oid classid, Oid objid, int column, void *argument)
{
	if (next_access_hook != NULL)
		next_access_hook(access, classid, objid, column, argument);
	if (access == OAT_POST_ALTER && classid == RelationRelationId &&
		get_rel_relkind(objid) == RELKIND_TOASTVALUE)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

		altered_toasts = lappend_oid(altered_toasts, objid);
		MemoryContextSwitchTo(caller);
	}
}

static void
end_transaction(XactEvent event, void *argument)
{
	List *toasts = altered_toasts;

	altered_toasts = NIL;
	if (toasts == NIL || (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE))
		return;
	CommandCounterIncrement();
	foreach_oid (toast, toasts)
	{
		const char *name = get_rel_name(toast);
		Oid table = name != NULL && strrchr(name, '_') != NULL ? atooid(strrchr(name, '_') + 1)
															   : InvalidOid;

		if (OidIsValid(catalog_schema()) && get_rel_namespace(table) == catalog_schema())
			relation_set_unpublished(table, true);
	}
}

void
own_tables_init(void)
{
	next_access_hook = object_access_hook;
	object_access_hook = note_toast;
	RegisterXactCallback(end_transaction, NULL);
}
