/*
 * owner.c
 *		On the source: the role whose object a statement of a load defines.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/syscache.h"

#include "ddl/clauses.h"
#include "serve/owner.h"
#include "util/catalog_rows.h"

/* The owner of a relation or a type, found in a system cache by name and schema. */
static const char *
owner_by_name(int cache, AttrNumber column, QualifiedName name)
{
	Oid schema = name.schema && name.name ? get_namespace_oid(name.schema, true) : InvalidOid;
	Oid owner = OidIsValid(schema) ? GetSysCacheOid2(cache, column, CStringGetDatum(name.name),
													 ObjectIdGetDatum(schema))
								   : InvalidOid;

	return OidIsValid(owner) ? GetUserNameFromId(owner, true) : NULL;
}

static const char *
relation_owner(QualifiedName name)
{
	return owner_by_name(RELNAMENSP, Anum_pg_class_relowner, name);
}

static const char *
extension_owner(const char *name)
{
	List *rows = catalog_rows(ExtensionRelationId, ExtensionOidIndexId, Anum_pg_extension_oid,
							  get_extension_oid(name, true));

	if (rows == NIL)
		return NULL;
	return GetUserNameFromId(((Form_pg_extension) GETSTRUCT((HeapTuple) linitial(rows)))->extowner,
							 true);
}

/* Attaching a partition looks into its constraints as well as its parent's. */
static const char *
table_owner(const Node *tree, const DdlObject *object)
{
	const AlterTableCmd *attach = statement_sole_action(tree, AT_AttachPartition);
	const RangeVar *partition = attach ? castNode(PartitionCmd, attach->def)->name : NULL;
	const char *owner = relation_owner(object->base);

	if (partition && owner_is_superuser(owner))
		return relation_owner((QualifiedName){partition->schemaname, partition->relname});
	return owner;
}

const char *
owner_of(const DdlStatement *statement)
{
	const Node *tree = statement->tree;
	const DdlObject *object = linitial(statement->objects);

	if (statement_new_owner(tree))
		return statement_new_owner(tree);
	if (IsA(tree, GrantRoleStmt))
		return linitial_node(AccessPriv, ((const GrantRoleStmt *) tree)->granted_roles)->priv_name;
	if (IsA(tree, CreateExtensionStmt))
		return extension_owner(((const CreateExtensionStmt *) tree)->extname);
	if (IsA(tree, AlterDomainStmt))
		return owner_by_name(TYPENAMENSP, Anum_pg_type_typowner, object->base);
	return object_is_of_relation(object) ? table_owner(tree, object) : NULL;
}

bool
owner_is_superuser(const char *role)
{
	Oid id = role ? get_role_oid(role, true) : InvalidOid;

	return OidIsValid(id) && superuser_arg(id);
}
