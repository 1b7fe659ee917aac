/*
 * handover.c
 *		Switchovers that have begun, and the fences that they make.
 */
#include "postgres.h"

#include "access/htup_details.h"

#include "store/catalog.h"
#include "store/handover.h"
#include "store/slots.h"
#include "util/catalog_rows.h"
#include "util/query_row.h"

#define BACK "_back"

char *
handover_other_name(const char *name)
{
	int stem = (int) strlen(name) - (int) strlen(BACK);

	if (stem > 0 && strcmp(name + stem, BACK) == 0)
		return pnstrdup(name, stem);
	return psprintf("%.*s" BACK, PROCESS_NAME_MAX - (int) strlen(BACK), name);
}

Replicat
handover_reversed(const Replicat *replicat)
{
	Replicat reversed = *replicat;

	if (strcmp(replicat->name, replicat->extract) == 0)
		reversed.name = reversed.extract = handover_other_name(replicat->name);
	return reversed;
}

Handover *
handover_read(const char *replicat)
{
	List *rows =
		catalog_is_current()
			? catalog_query(
				  "SELECT * FROM ddlgate.handover LEFT JOIN unnest(earlier_slots) slot ON true WHERE name = $1",
				  1, &replicat)
			: NIL;
	Handover *handover;

	if (rows == NIL)
		return NULL;
	handover = palloc(sizeof(Handover));
	*handover = (Handover){column_text(first_row(rows), "token"),
						   column_is_true(first_row(rows), "reverses"),
						   column_is_true(first_row(rows), "made_extract")};
	foreach_ptr (const QueryRow, row, rows)
		if (column_text(row, "slot") != NULL)
			handover->earlier_slots = lappend(handover->earlier_slots, column_text(row, "slot"));
	return handover;
}

void
handover_insert(const Replicat *replicat, const Handover *handover)
{
	const char *args[] = {replicat->name,
						  handover->token,
						  handover->reverses ? "true" : "false",
						  handover->made_extract ? "true" : "false",
						  "",
						  handover_reversed(replicat).extract};

	foreach_ptr (const char, slot, handover->earlier_slots)
		args[4] = psprintf("%s%s%s", args[4], args[4][0] ? "," : "", slot);
	catalog_execute(
		"INSERT INTO ddlgate.handover VALUES ($1, $2, $3::boolean, $4::boolean, string_to_array($5, ','));"
		"INSERT INTO ddlgate.fence SELECT $6, $2, $1 WHERE $3::boolean ON CONFLICT DO NOTHING",
		lengthof(args), args);
}

void
handover_delete(const char *replicat, const Handover *handover)
{
	const char *args[] = {replicat, handover->token};

	catalog_execute(
		"DELETE FROM ddlgate.fence WHERE token = $2; DELETE FROM ddlgate.handover WHERE name = $1",
		lengthof(args), args);
}

void
handover_open(const Replicat *replicat, const char *former)
{
	const char *args[] = {handover_reversed(replicat).extract, former};

	if (fences_read() != NIL)
		catalog_execute("DELETE FROM ddlgate.fence WHERE extract_name = $1 OR successor = $2",
						lengthof(args), args);
}

List *
fences_read(void)
{
	List *names = NIL;

	foreach_ptr (HeapTupleData, row,
				 catalog_is_current()
					 ? catalog_rows(catalog_table("fence"), InvalidOid, 0, InvalidOid)
					 : NIL)
		names = lappend(names, pstrdup(NameStr(*(Name) GETSTRUCT(row))));
	return names;
}

bool
fence_delete(const char *extract)
{
	return catalog_execute("DELETE FROM ddlgate.fence WHERE extract_name = $1", 1, &extract) > 0;
}
