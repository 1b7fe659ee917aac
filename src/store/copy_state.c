/*
 * copy_state.c
 *		What a replicat has still to copy.
 */
#include "postgres.h"

#include "store/catalog.h"
#include "store/copy_state.h"

#define WHERE_MARK " WHERE process = $1::name AND classid = $2::oid"

List *
requests_read(const char *process)
{
	List *requests = NIL;

	foreach_ptr (
		const QueryRow, row,
		catalog_query("SELECT * FROM ddlgate.reload_request WHERE process = $1 ORDER BY id", 1,
					  &process))
	{
		CopyRequest *request = palloc(sizeof(CopyRequest));

		*request = (CopyRequest){strtoi64(column_text(row, "id"), NULL, 10),
								 column_oid(row, "source_id"),
								 {column_text(row, "schema_name"), column_text(row, "table_name")}};
		requests = lappend(requests, request);
	}
	return requests;
}

int64
request_add(const char *process, const CopyRequest *request)
{
	const char *args[] = {process, request->name.schema, request->name.name,
						  psprintf("%u", request->table)};
	List *rows = catalog_query(
		"INSERT INTO ddlgate.reload_request (process, schema_name, table_name, source_id)"
		" VALUES ($1, $2, $3, $4::oid) RETURNING id",
		lengthof(args), args);

	return strtoi64(single_value(rows), NULL, 10);
}

void
request_rename(const CopyRequest *request)
{
	const char *args[] = {psprintf(INT64_FORMAT, request->id), request->name.schema,
						  request->name.name};

	catalog_execute("UPDATE ddlgate.reload_request SET schema_name = $2, table_name = $3"
					" WHERE id = $1::bigint",
					lengthof(args), args);
}

void
request_delete(int64 id)
{
	const char *text = psprintf(INT64_FORMAT, id);

	catalog_execute("DELETE FROM ddlgate.reload_request WHERE id = $1::bigint", 1, &text);
}

void
request_finish(const char *process, const CopyRequest *request)
{
	request_delete(request->id);
	catalog_execute(psprintf("DELETE FROM ddlgate.load_object"
							 " WHERE process = $1 AND classid IN (%d, %d, %d, %d) AND objid = %u",
							 MARK_UNFILLED, MARK_CREATED, MARK_MEND, MARK_HELD, request->table),
					1, &process);
}

static List *
query_marks(const char *sql, const char *process, CopyMark mark, Oid object)
{
	const char *args[] = {process, psprintf("%d", (int) mark), psprintf("%u", object)};

	return catalog_query(sql, lengthof(args), args);
}

List *
marks_read(const char *process, CopyMark mark)
{
	List *objects = NIL;

	foreach_ptr (const QueryRow, row,
				 query_marks("SELECT DISTINCT objid FROM ddlgate.load_object" WHERE_MARK, process,
							 mark, InvalidOid))
		objects = lappend_oid(objects, column_oid(row, "objid"));
	return objects;
}

void
mark_add(const char *process, CopyMark mark, Oid object)
{
	query_marks("INSERT INTO ddlgate.load_object (process, classid, objid)"
				" SELECT $1::name, $2::oid, $3::oid WHERE NOT EXISTS"
				" (SELECT FROM ddlgate.load_object" WHERE_MARK " AND objid = $3::oid) RETURNING id",
				process, mark, object);
}

void
mark_add_new(const char *process, CopyMark mark, Oid object)
{
	query_marks("INSERT INTO ddlgate.load_object (process, classid, objid)"
				" VALUES ($1::name, $2::oid, $3::oid) RETURNING id",
				process, mark, object);
}

void
mark_remove(const char *process, CopyMark mark, Oid object)
{
	query_marks("DELETE FROM ddlgate.load_object" WHERE_MARK " AND objid = $3::oid RETURNING id",
				process, mark, object);
}

void
marks_clear(const char *process, CopyMark mark)
{
	query_marks("DELETE FROM ddlgate.load_object" WHERE_MARK " RETURNING id", process, mark,
				InvalidOid);
}

void
copy_state_clear(const char *process)
{
	const char *args[] = {process, psprintf("%d", (int) MARK_LIMIT),
						  psprintf("%d", (int) MARK_IN_PARTS)};

	catalog_execute(
		"DELETE FROM ddlgate.reload_request WHERE process = $1;"
		"DELETE FROM ddlgate.load_object WHERE process = $1 AND classid BETWEEN 1 AND $2::oid"
		" AND classid <> $3::oid",
		lengthof(args), args);
}
