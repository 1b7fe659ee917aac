/*
 * renamed_key.c
 *		A key that is renamed while a statement waits for it.
 *
 * The server finds a key's constraint by name, then waits for its index.  ALTER INDEX ... RENAME
 * does not lock the table, so it can commit first, and the statement's text is then out of date.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "capture/renamed_key.h"

/* The statement's text, with the present name if it renames the key of this index. */
const char *
renamed_key_text(const Frame *frame, Oid index)
{
	const RenameStmt *rename =
		frame->text && IsA(frame->tree, RenameStmt) ? (const RenameStmt *) frame->tree : NULL;
	const char *name =
		rename && rename->renameType == OBJECT_TABCONSTRAINT ? get_rel_name(index) : NULL;

	if (name == NULL || strcmp(name, rename->subname) == 0)
		return frame->text;
	return psprintf("ALTER TABLE %s RENAME CONSTRAINT %s TO %s",
					relation_label(ddl_source_table(IndexGetRelation(index, false))->name),
					quote_identifier(name), quote_identifier(rename->newname));
}

/* With IF EXISTS the target would keep the key, in silence. */
void
renamed_key_refuse_drop(const Frame *frame, Oid constraint)
{
	const AlterTableStmt *alter = (const AlterTableStmt *) frame->tree;
	HeapTuple row = SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(constraint));
	Form_pg_constraint key = row ? (Form_pg_constraint) GETSTRUCT(row) : NULL;
	const char *name = key ? NameStr(key->conname) : NULL;

	if (key == NULL || key->contype == CONSTRAINT_FOREIGN || !OidIsValid(key->conindid))
		return;
	foreach_node (AlterTableCmd, command, alter->cmds)
		if (command->subtype == AT_DropColumn || command->subtype == AT_AlterColumnType ||
			(command->subtype == AT_DropConstraint && strcmp(command->name, name) == 0))
			return;
	if (key->conrelid == RangeVarGetRelid(alter->relation, NoLock, true))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the constraint was renamed to \"%s\" while it was being dropped", name),
				errdetail("ddlgate cannot replicate the statement with the old name."),
				errhint("Run the statement again with the new name."));
}
