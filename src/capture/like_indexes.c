/*
 * like_indexes.c
 *		The indexes that CREATE TABLE ... LIKE copies.
 *
 * The target's model can have other indexes than the source's had.  LIKE makes a valid copy of an
 * invalid index, which was never sent, and another transaction can add an index and commit first.
 * So the copies are written out among the facts.  The plugin sends them only in such a case, which
 * leaves the target to copy its own indexes at other times.
 */
#include "postgres.h"

#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "capture/indexes.h"
#include "capture/like_indexes.h"

void
like_indexes_begin(Frame *frame)
{
	List *elements = IsA(frame->tree, CreateStmt) ? ((CreateStmt *) frame->tree)->tableElts : NIL;

	foreach_ptr (const TableLikeClause, like, elements)
	{
		if (IsA(like, TableLikeClause) && (like->options & CREATE_TABLE_LIKE_INDEXES))
			frame->models =
				lappend_oid(frame->models, RangeVarGetRelid(like->relation, NoLock, true));
	}
}

static void
add_copy(CopiedIndexes *copied, Oid index)
{
	const char *comment = GetComment(index, RelationRelationId, 0);
	const char *name = quote_qualified_identifier(get_namespace_name(get_rel_namespace(index)),
												  get_rel_name(index));

	copied->count++;
	copied->statements =
		lappend(copied->statements, publish_describe_text(indexes_definition(index)));
	if (comment)
		copied->statements = lappend(
			copied->statements, publish_describe_text(psprintf("COMMENT ON INDEX %s IS %s", name,
															   quote_literal_cstr(comment))));
}

void
like_indexes_finish(Frame *frame)
{
	CopiedIndexes *copied;

	if (frame->models == NIL)
		return;
	copied = palloc0(sizeof(CopiedIndexes));
	copied->models = frame->models;
	foreach_ptr (const ObjectAddress, object, frame->created)
	{
		char kind =
			object->classId == RelationRelationId ? get_rel_relkind(object->objectId) : '\0';

		if (kind != '\0' && get_rel_persistence(object->objectId) == RELPERSISTENCE_TEMP)
			return;
		if ((kind == RELKIND_INDEX || kind == RELKIND_PARTITIONED_INDEX) &&
			!IsToastNamespace(get_rel_namespace(object->objectId)) &&
			!OidIsValid(get_index_constraint(object->objectId)))
			add_copy(copied, object->objectId);
	}
	frame->facts.copied = copied;
}
