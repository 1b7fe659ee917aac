/*
 * policy.c
 *		The one table of statement kinds: whether each is replicated, and where its names are.
 *
 * A kind that the table lacks is an error, so a statement that a new server version brings is
 * never passed over in silence.  Most rows give only the field that names the object and the fields
 * that hold other names.  The other rows name a function that walks the statement.
 */
#include "postgres.h"

#include "tcop/utility.h"

#include "ddl/walk.h"

typedef struct StatementKind
{
	bool known;
	DdlPolicy policy;
	const char *optype;
	ObjectType objtype; /* unless the statement says */
	StatementWalker *walker;

	/* Offsets of fields, or 0. */
	size_t own_type; /* where the statement says it */
	size_t object;	 /* a node that names the object */
	size_t objects;	 /* or a list of them */
	size_t word;	 /* or a string that names it */
	size_t table;	 /* with the table that it is a member of */
	size_t if_exists;
	size_t parts[3];	 /* nodes to walk */
	size_t functions[3]; /* names of functions */
} StatementKind;

#define NOT_DDL(node) [T_##node] = {true, DDL_POLICY_NONE}
#define LOCAL(node) [T_##node] = {true, DDL_POLICY_LOCAL}
#define DDL(node, op, type, ...)                                                                   \
	[T_##node] = {true, DDL_POLICY_REPLICATE, op, OBJECT_##type, __VA_ARGS__}
#define AT(node, field) offsetof(node, field)
#define OBJECT(node, op, type, field, ...)                                                         \
	DDL(node, op, type, .object = AT(node, field), __VA_ARGS__)
#define WORD(node, op, type, field, ...) DDL(node, op, type, .word = AT(node, field), __VA_ARGS__)
#define OBJECTS(node, op, type, field, ...)                                                        \
	DDL(node, op, type, .objects = AT(node, field), __VA_ARGS__)

static const StatementKind statement_kinds[] = {
	NOT_DDL(CallStmt),
	NOT_DDL(CheckPointStmt),
	NOT_DDL(ClosePortalStmt),
	NOT_DDL(ConstraintsSetStmt),
	NOT_DDL(CopyStmt),
	NOT_DDL(DeallocateStmt),
	NOT_DDL(DeclareCursorStmt),
	NOT_DDL(DeleteStmt),
	NOT_DDL(DiscardStmt),
	NOT_DDL(DoStmt),
	NOT_DDL(ExecuteStmt),
	NOT_DDL(ExplainStmt),
	NOT_DDL(FetchStmt),
	NOT_DDL(InsertStmt),
	NOT_DDL(ListenStmt),
	NOT_DDL(LoadStmt),
	NOT_DDL(LockStmt),
	NOT_DDL(MergeStmt),
	NOT_DDL(NotifyStmt),
	NOT_DDL(PrepareStmt),
	NOT_DDL(SelectStmt), /* but see kind_of() */
	NOT_DDL(TransactionStmt),
	NOT_DDL(UnlistenStmt),
	NOT_DDL(UpdateStmt),
	NOT_DDL(VariableSetStmt),
	NOT_DDL(VariableShowStmt),

	LOCAL(AlterDatabaseRefreshCollStmt),
	LOCAL(AlterSubscriptionStmt),
	LOCAL(AlterSystemStmt),
	LOCAL(CreatedbStmt),
	LOCAL(CreateSubscriptionStmt),
	LOCAL(DropdbStmt),
	LOCAL(DropSubscriptionStmt),
	LOCAL(VacuumStmt),
	[T_ClusterStmt] = {true, DDL_POLICY_LOCAL, "CLUSTER", OBJECT_TABLE,
					   .object = AT(ClusterStmt, relation)},
	[T_ReindexStmt] = {true, DDL_POLICY_LOCAL, "REINDEX", OBJECT_TABLE,
					   .object = AT(ReindexStmt, relation)},

	[T_TruncateStmt] = {true, DDL_POLICY_ROWS, "TRUNCATE", OBJECT_TABLE,
						.objects = AT(TruncateStmt, relations)},

	/* Relations and their parts */
	DDL(CreateStmt, "CREATE", TABLE, walk_create_table),
	DDL(CreateForeignTableStmt, "CREATE", FOREIGN_TABLE, walk_create_table),
	DDL(CreateTableAsStmt, "CREATE", TABLE, walk_create_table_as),
	DDL(AlterTableStmt, "ALTER", TABLE, walk_alter_table),
	DDL(AlterTableMoveAllStmt, "ALTER", TABLE, walk_move_all),
	OBJECT(ViewStmt, "CREATE", VIEW, view, .parts = {AT(ViewStmt, query)}),
	OBJECT(RefreshMatViewStmt, "REFRESH", MATVIEW, relation),
	OBJECT(CreateSeqStmt, "CREATE", SEQUENCE, sequence, .parts = {AT(CreateSeqStmt, options)}),
	OBJECT(AlterSeqStmt, "ALTER", SEQUENCE, sequence, .parts = {AT(AlterSeqStmt, options)},
		   .if_exists = AT(AlterSeqStmt, missing_ok)),
	DDL(IndexStmt, "CREATE", INDEX, walk_create_index),
	DDL(CreateTrigStmt, "CREATE", TRIGGER, walk_create_trigger),
	WORD(RuleStmt, "CREATE", RULE, rulename, .table = AT(RuleStmt, relation),
		 .parts = {AT(RuleStmt, whereClause), AT(RuleStmt, actions)}),
	WORD(CreatePolicyStmt, "CREATE", POLICY, policy_name, .table = AT(CreatePolicyStmt, table),
		 .parts = {AT(CreatePolicyStmt, roles), AT(CreatePolicyStmt, qual),
				   AT(CreatePolicyStmt, with_check)}),
	WORD(AlterPolicyStmt, "ALTER", POLICY, policy_name, .table = AT(AlterPolicyStmt, table),
		 .parts = {AT(AlterPolicyStmt, roles), AT(AlterPolicyStmt, qual),
				   AT(AlterPolicyStmt, with_check)}),
	DDL(CreateStatsStmt, "CREATE", STATISTIC_EXT, walk_create_statistics),
	OBJECT(AlterStatsStmt, "ALTER", STATISTIC_EXT, defnames,
		   .if_exists = AT(AlterStatsStmt, missing_ok)),

	/* Types */
	OBJECT(CompositeTypeStmt, "CREATE", TYPE, typevar,
		   .parts = {AT(CompositeTypeStmt, coldeflist)}),
	OBJECT(CreateEnumStmt, "CREATE", TYPE, typeName),
	OBJECT(AlterEnumStmt, "ALTER", TYPE, typeName),
	OBJECT(CreateRangeStmt, "CREATE", TYPE, typeName, .parts = {AT(CreateRangeStmt, params)}),
	OBJECT(AlterTypeStmt, "ALTER", TYPE, typeName, .parts = {AT(AlterTypeStmt, options)}),
	OBJECT(CreateDomainStmt, "CREATE", DOMAIN, domainname,
		   .parts = {AT(CreateDomainStmt, typeName), AT(CreateDomainStmt, collClause),
					 AT(CreateDomainStmt, constraints)}),
	DDL(AlterDomainStmt, "ALTER", DOMAIN, walk_alter_domain),

	/* Other objects in a schema */
	DDL(CreateSchemaStmt, "CREATE", SCHEMA, walk_create_schema),
	DDL(ImportForeignSchemaStmt, "IMPORT", SCHEMA, walk_import_schema),
	OBJECT(DefineStmt, "CREATE", TYPE, defnames, .own_type = AT(DefineStmt, kind),
		   .parts = {AT(DefineStmt, args), AT(DefineStmt, definition)}),
	DDL(CreateFunctionStmt, "CREATE", FUNCTION, walk_create_function),
	DDL(AlterFunctionStmt, "ALTER", FUNCTION, walk_alter_function),
	OBJECT(AlterOperatorStmt, "ALTER", OPERATOR, opername,
		   .parts = {AT(AlterOperatorStmt, options)}),
	DDL(CreateOpClassStmt, "CREATE", OPCLASS, walk_create_opclass),
	DDL(CreateOpFamilyStmt, "CREATE", OPFAMILY, walk_opfamily),
	DDL(AlterOpFamilyStmt, "ALTER", OPFAMILY, walk_opfamily),
	OBJECT(AlterCollationStmt, "ALTER", COLLATION, collname),
	OBJECT(CreateConversionStmt, "CREATE", CONVERSION, conversion_name,
		   .functions = {AT(CreateConversionStmt, func_name)}),
	OBJECT(AlterTSDictionaryStmt, "ALTER", TSDICTIONARY, dictname),
	DDL(AlterTSConfigurationStmt, "ALTER", TSCONFIGURATION, walk_alter_ts_config),

	/* Objects in no schema */
	WORD(CreateAmStmt, "CREATE", ACCESS_METHOD, amname,
		 .functions = {AT(CreateAmStmt, handler_name)}),
	DDL(CreateCastStmt, "CREATE", CAST, walk_create_cast),
	DDL(CreateTransformStmt, "CREATE", TRANSFORM, walk_create_transform),
	WORD(CreatePLangStmt, "CREATE", LANGUAGE, plname,
		 .functions = {AT(CreatePLangStmt, plhandler), AT(CreatePLangStmt, plinline),
					   AT(CreatePLangStmt, plvalidator)}),
	WORD(CreateEventTrigStmt, "CREATE", EVENT_TRIGGER, trigname,
		 .functions = {AT(CreateEventTrigStmt, funcname)}),
	WORD(AlterEventTrigStmt, "ALTER", EVENT_TRIGGER, trigname),
	WORD(CreateExtensionStmt, "CREATE", EXTENSION, extname,
		 .parts = {AT(CreateExtensionStmt, options)}),
	WORD(AlterExtensionStmt, "ALTER", EXTENSION, extname),
	DDL(AlterExtensionContentsStmt, "ALTER", EXTENSION, walk_alter_extension_member),
	WORD(CreateFdwStmt, "CREATE", FDW, fdwname, .parts = {AT(CreateFdwStmt, func_options)}),
	WORD(AlterFdwStmt, "ALTER", FDW, fdwname, .parts = {AT(AlterFdwStmt, func_options)}),
	WORD(CreateForeignServerStmt, "CREATE", FOREIGN_SERVER, servername),
	WORD(AlterForeignServerStmt, "ALTER", FOREIGN_SERVER, servername),
	OBJECT(CreateUserMappingStmt, "CREATE", USER_MAPPING, user),
	OBJECT(AlterUserMappingStmt, "ALTER", USER_MAPPING, user),
	OBJECT(DropUserMappingStmt, "DROP", USER_MAPPING, user),
	WORD(CreatePublicationStmt, "CREATE", PUBLICATION, pubname,
		 .parts = {AT(CreatePublicationStmt, pubobjects)}),
	WORD(AlterPublicationStmt, "ALTER", PUBLICATION, pubname,
		 .parts = {AT(AlterPublicationStmt, pubobjects)}),
	WORD(CreateTableSpaceStmt, "CREATE", TABLESPACE, tablespacename,
		 .parts = {AT(CreateTableSpaceStmt, owner)}),
	WORD(AlterTableSpaceOptionsStmt, "ALTER", TABLESPACE, tablespacename),
	WORD(DropTableSpaceStmt, "DROP", TABLESPACE, tablespacename,
		 .if_exists = AT(DropTableSpaceStmt, missing_ok)),
	WORD(AlterDatabaseStmt, "ALTER", DATABASE, dbname),
	WORD(AlterDatabaseSetStmt, "ALTER", DATABASE, dbname,
		 .parts = {AT(AlterDatabaseSetStmt, setstmt)}),

	/* Roles and privileges */
	WORD(CreateRoleStmt, "CREATE", ROLE, role, .parts = {AT(CreateRoleStmt, options)}),
	OBJECT(AlterRoleStmt, "ALTER", ROLE, role, .parts = {AT(AlterRoleStmt, options)}),
	DDL(AlterRoleSetStmt, "ALTER", ROLE, walk_alter_role_set),
	OBJECTS(DropRoleStmt, "DROP", ROLE, roles, .if_exists = AT(DropRoleStmt, missing_ok)),
	DDL(GrantRoleStmt, "GRANT", ROLE, walk_grant_roles),
	DDL(DropOwnedStmt, "DROP", ROLE, walk_owned),
	DDL(ReassignOwnedStmt, "REASSIGN", ROLE, walk_owned),
	DDL(GrantStmt, "GRANT", TABLE, walk_grant),
	DDL(AlterDefaultPrivilegesStmt, "ALTER", DEFACL, walk_alter_default_privileges),

	/* Objects of any type */
	OBJECTS(DropStmt, "DROP", TABLE, objects, .own_type = AT(DropStmt, removeType),
			.if_exists = AT(DropStmt, missing_ok)),
	DDL(RenameStmt, "ALTER", TABLE, walk_rename),
	DDL(AlterObjectSchemaStmt, "ALTER", TABLE, walk_set_schema),
	OBJECT(AlterOwnerStmt, "ALTER", TABLE, object, .own_type = AT(AlterOwnerStmt, objectType),
		   .parts = {AT(AlterOwnerStmt, newowner)}),
	DDL(AlterObjectDependsStmt, "ALTER", TABLE, walk_set_dependency),
	OBJECT(CommentStmt, "COMMENT", TABLE, object, .own_type = AT(CommentStmt, objtype)),
	OBJECT(SecLabelStmt, "SECURITY LABEL", TABLE, object, .own_type = AT(SecLabelStmt, objtype)),
};

static const StatementKind select_into_kind = {true, DDL_POLICY_REPLICATE, "CREATE", OBJECT_TABLE,
											   walk_select_into};

bool
is_statement(const Node *node)
{
	return nodeTag(node) < lengthof(statement_kinds) && statement_kinds[nodeTag(node)].known;
}

static const StatementKind *
kind_of(const Node *tree)
{
	if (!is_statement(tree))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("ddlgate has no policy for %s", CreateCommandName(unconstify(Node *, tree))),
				errhint("Install a version of ddlgate that knows this server's statements."));
	if (IsA(tree, SelectStmt) && select_into((const SelectStmt *) tree))
		return &select_into_kind;
	return &statement_kinds[nodeTag(tree)];
}

DdlPolicy
ddl_policy(const Node *tree)
{
	return kind_of(tree)->policy;
}

static void *
field_at(Node *tree, size_t offset)
{
	return offset ? *(void **) ((char *) tree + offset) : NULL;
}

static void
walk_fields(Walk *walk, const StatementKind *kind, Node *tree)
{
	char **word = (char **) ((char *) tree + kind->word);

	if (kind->own_type)
		walk->objtype = *(ObjectType *) ((char *) tree + kind->own_type);
	if (kind->objects)
		walk_subjects(walk, field_at(tree, kind->objects));
	else if (kind->table)
		walk_member_subject(walk, kind_of_objtype(walk->objtype), field_at(tree, kind->table),
							word);
	else if (field_at(tree, kind->word))
		walk_global_subject(walk, word);
	else if (field_at(tree, kind->object))
		walk_subject(walk, field_at(tree, kind->object));
	else
	{
		subject_begin(walk)->objtype = "";
		subject_set(walk, NULL);
	}
	if (kind->if_exists)
		walk->outline->if_exists = *((bool *) tree + kind->if_exists);
	for (size_t i = 0; i < lengthof(kind->parts); i++)
		walk_node(walk, field_at(tree, kind->parts[i]));
	for (size_t i = 0; i < lengthof(kind->functions); i++)
		slot_of_names(walk, NAME_FUNCTION, field_at(tree, kind->functions[i]), 0);
}

void
walk_statement(Walk *walk, Node *tree)
{
	const StatementKind *kind = kind_of(tree);

	walk->optype = kind->optype ? kind->optype : CreateCommandName(tree);
	walk->objtype = kind->objtype;
	walk->scope = NULL;
	scope_push(walk);
	if (kind->walker)
		kind->walker(walk, tree);
	else
		walk_fields(walk, kind, tree);
	if (kind->policy == DDL_POLICY_NONE || kind->policy == DDL_POLICY_LOCAL)
		walk->subject->never = true;
}
