/*
 * existing.c
 *		What the target has before a load, and the schemas that it lacks.
 *
 * A role, schema or relation that is already there keeps its definition: the load changes no
 * password of the target's, and fills a table that was prepared for it.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "ddl/clauses.h"
#include "sync/job/created.h"
#include "sync/schema/existing.h"

static bool
role_was_there(const char *name)
{
	Oid role = get_role_oid(name, true);

	return OidIsValid(role) && !created_by_load(AuthIdRelationId, role);
}

static bool
membership_was_there(const GrantRoleStmt *grant)
{
	const char *role = linitial_node(AccessPriv, grant->granted_roles)->priv_name;
	const char *member = linitial_node(RoleSpec, grant->grantee_roles)->rolename;

	return role_was_there(role) && member && role_was_there(member) &&
		   is_member_of_role_nosuper(get_role_oid(member, false), get_role_oid(role, false));
}

static bool
keeps_role(const Node *tree, const DdlObject *target)
{
	if (IsA(tree, GrantRoleStmt))
		return membership_was_there((const GrantRoleStmt *) tree);

	/* Its settings for one database belong to that database. */
	if (IsA(tree, AlterRoleSetStmt) && ((const AlterRoleSetStmt *) tree)->database)
		return false;
	return target->name.name && role_was_there(target->name.name);
}

static bool
relation_was_there(QualifiedName name)
{
	Oid relid = relation_named(name);

	/* Every database has the catalogs, and the source's grants on them hold here too. */
	return relid >= FirstNormalObjectId && !created_by_load(RelationRelationId, relid);
}

/* A table that was there keeps its own partitions, and takes the rows of the source's. */
static bool
keeps_relation(const LoadJob *job, const ObjectVerdict *judged)
{
	SourceTable ancestor = {.database = job->source->database,
							.ancestors = judged->source->ancestors};

	if (!object_is_of_relation(judged->object))
		return false;
	while (ancestor.ancestors != NIL && !job->reloads)
	{
		const TableRules *line = rules_for_table(job->applier->rules, table_step_up(&ancestor));

		if (line && relation_was_there(line->target))
			return true;
	}
	return relation_was_there(judged->object->base);
}

bool
existing_keeps(const LoadJob *job, const Node *tree, const ObjectVerdict *judged)
{
	if (strcmp(judged->object->objtype, "ROLE") == 0)
		return keeps_role(tree, judged->object);
	if (IsA(tree, CreateSchemaStmt))
		return OidIsValid(get_namespace_oid(judged->object->base.schema, true));
	return keeps_relation(job, judged) &&
		   !(job->reloads && ddl_subcommand(tree, AT_AttachPartition));
}

static void
run(const Applier *applier, const char *sql)
{
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	if (OidIsValid(applier->run_as))
		SetUserIdAndSecContext(applier->run_as, security | SECURITY_LOCAL_USERID_CHANGE);
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	if (SPI_execute(sql, false, 0) < 0)
		elog(ERROR, "could not run \"%s\"", sql);
	SPI_finish();
	PopActiveSnapshot();
	SetUserIdAndSecContext(user, security);
}

/* Rows of a role, or NULL for PUBLIC, and its privilege, or NULL for the owner. */
static List *
read_schema_rights(Source *source, const char *schema)
{
	return source_query(
		source,
		psprintf(
			"WITH s AS (SELECT * FROM pg_namespace WHERE nspname = %s)"
			" SELECT rolname::text AS role, NULL AS privilege"
			" FROM s JOIN pg_roles r ON r.oid = nspowner UNION ALL SELECT rolname, privilege_type"
			" FROM s, aclexplode(nspacl) LEFT JOIN pg_roles r ON r.oid = grantee"
			" WHERE grantee <> nspowner ORDER BY 2 NULLS FIRST",
			quote_literal_cstr(schema)));
}

void
existing_ensure_schema(LoadJob *job, const char *source, const char *target)
{
	const char *schema = quote_identifier(target);
	List *rights;

	if (OidIsValid(get_namespace_oid(target, true)))
		return;
	run(job->applier, psprintf("CREATE SCHEMA %s", schema));
	rights = read_schema_rights(job->source, source);
	foreach_ptr (const QueryRow, right, rights)
	{
		const char *role = column_text(right, "role");
		const char *privilege = column_text(right, "privilege");

		if (role && !OidIsValid(get_role_oid(role, true)))
			continue;
		role = role ? quote_identifier(role) : "PUBLIC";
		if (privilege)
			run(job->applier,
				psprintf("GRANT %s ON SCHEMA %s TO %s",
						 strcmp(privilege, "CREATE") == 0 ? "CREATE" : "USAGE", schema, role));
		else if (!OidIsValid(job->applier->run_as))
			run(job->applier, psprintf("ALTER SCHEMA %s OWNER TO %s", schema, role));
	}
}
