/*
 * walk_alter.c
 *		The statements on existing objects that need more than their row in the policy table.
 */
#include "postgres.h"

#include "ddl/walk.h"
#include "ddl/words.h"
#include "util/compat.h"

static void
walk_partition_command(Walk *walk, NameSlot *table, AlterTableCmd *command)
{
	PartitionCmd *partition = castNode(PartitionCmd, command->def);
	NameSlot *slot = slot_of_range(walk, partition->name);

	if (walk->objtype != OBJECT_INDEX)
	{
		slot->parent = table;
		slot->attaches = command->subtype == AT_AttachPartition;
	}
	walk_node(walk, partition->bound);
}

static void
walk_table_command(Walk *walk, NameSlot *table, AlterTableCmd *command)
{
	switch (command->subtype)
	{
		case AT_DropConstraint:
		case AT_ValidateConstraint:
			slot_of_member(walk, NAME_CONSTRAINT, table, &command->name);
			break;
		case AT_AlterConstraint:
			slot_of_member(walk, NAME_CONSTRAINT, table, compat_altered_constraint_name(command));
			break;
		case AT_ClusterOn:
			slot_of_member(walk, NAME_INDEX, table, &command->name);
			break;
		case AT_ReplicaIdentity:
			slot_of_member(walk, NAME_INDEX, table,
						   &castNode(ReplicaIdentityStmt, command->def)->name);
			break;
		case AT_EnableTrig:
		case AT_EnableAlwaysTrig:
		case AT_EnableReplicaTrig:
		case AT_DisableTrig:
			slot_of_member(walk, NAME_TRIGGER, table, &command->name);
			break;
		case AT_AddInherit:
		case AT_DropInherit:
			slot_of_range(walk, castNode(RangeVar, command->def));
			break;
		case AT_AttachPartition:
		case AT_DetachPartition:
		case AT_DetachPartitionFinalize:
			walk_partition_command(walk, table, command);
			break;
		case AT_SetIdentity:
			walk_options(walk, OBJECT_SEQUENCE, (List *) command->def);
			break;
		case AT_SetRelOptions:
		case AT_ResetRelOptions:
			break;
		default:
			/* A column, constraint, type, expression or new owner, or nothing with a name. */
			walk_node(walk, command->def);
			walk_node(walk, command->newowner);
	}
}

void
walk_alter_table(Walk *walk, Node *tree)
{
	AlterTableStmt *alter = castNode(AlterTableStmt, tree);
	NameSlot *table;

	walk->objtype = alter->objtype;
	walk->outline->if_exists = alter->missing_ok;
	table = walk_subject(walk, (Node *) alter->relation);
	foreach_ptr (AlterTableCmd, command, alter->cmds)
		walk_table_command(walk, table, command);
}

void
walk_alter_domain(Walk *walk, Node *tree)
{
	AlterDomainStmt *alter = castNode(AlterDomainStmt, tree);
	NameSlot *domain = walk_subject(walk, (Node *) alter->typeName);

	slot_of_member(walk, NAME_CONSTRAINT, domain, &alter->name);
	walk_node(walk, alter->def);
}

void
walk_alter_function(Walk *walk, Node *tree)
{
	AlterFunctionStmt *alter = castNode(AlterFunctionStmt, tree);

	walk->objtype = alter->objtype;
	walk_subject(walk, (Node *) alter->func);
	walk_options(walk, OBJECT_FUNCTION, alter->actions);
}

void
walk_alter_extension_member(Walk *walk, Node *tree)
{
	AlterExtensionContentsStmt *alter = castNode(AlterExtensionContentsStmt, tree);

	walk_subject(walk, (Node *) makeString(alter->extname));
	slot_of_object(walk, alter->objtype, alter->object);
}

void
walk_alter_ts_config(Walk *walk, Node *tree)
{
	AlterTSConfigurationStmt *alter = castNode(AlterTSConfigurationStmt, tree);

	walk_subject(walk, (Node *) alter->cfgname);
	foreach_ptr (List, dictionary, alter->dicts)
		slot_of_names(walk, NAME_TS_DICTIONARY, dictionary, 0);
}

void
walk_alter_role_set(Walk *walk, Node *tree)
{
	AlterRoleSetStmt *alter = castNode(AlterRoleSetStmt, tree);

	subject_begin(walk)->cluster_wide = !alter->database;
	subject_set(walk, slot_of_label(walk, OBJECT_ROLE, role_name(walk, alter->role)));
	slot_of_word(walk, NAME_DATABASE, &alter->database);
	walk_node(walk, alter->setstmt);
}

void
walk_alter_default_privileges(Walk *walk, Node *tree)
{
	AlterDefaultPrivilegesStmt *alter = castNode(AlterDefaultPrivilegesStmt, tree);

	foreach_ptr (DefElem, option, alter->options)
	{
		if (strcmp(option->defname, "schemas") != 0)
			walk_node(walk, option->arg);
		else
			foreach_node (String, schema, (List *) option->arg)
			{
				subject_begin(walk);
				subject_set(walk, slot_of_word(walk, NAME_SCHEMA, &strVal(schema)));
			}
	}
	if (!walk->subject)
		walk_subject(walk, (Node *) makeString(""));
	walk_node(walk, alter->action->grantees);
}

void
walk_move_all(Walk *walk, Node *tree)
{
	AlterTableMoveAllStmt *move = castNode(AlterTableMoveAllStmt, tree);

	walk->objtype = move->objtype;
	subject_begin(walk);
	subject_set(walk, slot_of_label(walk, OBJECT_TABLESPACE, move->orig_tablespacename));
	walk_node(walk, move->roles);
}

/* The generic ALTERs give a relation apart from other objects. */
static NameSlot *
walk_either(Walk *walk, ObjectType objtype, RangeVar *relation, Node *object)
{
	walk->objtype = objtype;
	return walk_subject(walk, relation ? (Node *) relation : object);
}

/* Renaming a column or constraint alters its table or domain, whose name stays. */
static bool
walk_rename_part(Walk *walk, RenameStmt *rename)
{
	NameSlot *owner;

	if (rename->renameType == OBJECT_COLUMN)
		walk_either(walk, rename->relationType, rename->relation, NULL);
	else if (rename->renameType == OBJECT_ATTRIBUTE)
		walk_either(walk, OBJECT_TYPE, rename->relation, NULL);
	else if (kind_of_objtype(rename->renameType) == NAME_CONSTRAINT)
	{
		owner = walk_either(walk, rename->relation ? OBJECT_TABLE : OBJECT_DOMAIN, rename->relation,
							rename->object);
		slot_of_member(walk, NAME_CONSTRAINT, owner, &rename->subname);
	}
	else
		return false;
	return true;
}

static void
set_new_name(Walk *walk, NameKind kind, char **word, NameRole role)
{
	NameSlot *slot = slot_of_member(walk, kind, walk->subject->own, word);

	slot->role = role;
	walk->subject->new_name = slot;
}

void
walk_rename(Walk *walk, Node *tree)
{
	RenameStmt *rename = castNode(RenameStmt, tree);
	NameKind kind = kind_of_objtype(rename->renameType);

	walk->outline->renames = true;
	walk->outline->if_exists = rename->missing_ok;
	if (walk_rename_part(walk, rename))
		return;

	walk->objtype = rename->renameType;
	if (KIND_IS_MEMBER(kind))
		walk_member_subject(walk, kind, rename->relation, &rename->subname);
	else if (rename->relation || rename->object)
		walk_either(walk, rename->renameType, rename->relation, rename->object);
	else
		walk_global_subject(walk, &rename->subname);
	walk->subject->never |= kind == NAME_DATABASE;
	set_new_name(walk, kind, &rename->newname, ROLE_NEW_NAME);
}

void
walk_set_schema(Walk *walk, Node *tree)
{
	AlterObjectSchemaStmt *alter = castNode(AlterObjectSchemaStmt, tree);

	walk->outline->if_exists = alter->missing_ok;
	walk_either(walk, alter->objectType, alter->relation, alter->object);
	if (alter->objectType == OBJECT_EXTENSION)
		slot_of_word(walk, NAME_SCHEMA, &alter->newschema);
	else
		set_new_name(walk, NAME_SCHEMA, &alter->newschema, ROLE_NEW_SCHEMA);
}

void
walk_set_dependency(Walk *walk, Node *tree)
{
	AlterObjectDependsStmt *alter = castNode(AlterObjectDependsStmt, tree);

	walk->objtype = alter->objectType;
	if (alter->objectType == OBJECT_TRIGGER)
		walk_member_subject(walk, NAME_TRIGGER, alter->relation,
							&strVal(linitial((List *) alter->object)));
	else
		walk_either(walk, alter->objectType, alter->relation, alter->object);
}

/* These act on what the roles have in this database, not on the roles. */
void
walk_owned(Walk *walk, Node *tree)
{
	if (IsA(tree, DropOwnedStmt))
		walk_subjects(walk, ((DropOwnedStmt *) tree)->roles);
	else
	{
		walk_subjects(walk, castNode(ReassignOwnedStmt, tree)->roles);
		walk_node(walk, ((ReassignOwnedStmt *) tree)->newrole);
	}
	foreach_ptr (DdlSubject, subject, walk->outline->subjects)
	{
		subject->objtype = OBJTYPE_OWNED;
		subject->cluster_wide = false;
	}
}

void
walk_grant(Walk *walk, Node *tree)
{
	GrantStmt *grant = castNode(GrantStmt, tree);
	ObjectType named = grant->targtype == ACL_TARGET_OBJECT ? grant->objtype : OBJECT_SCHEMA;

	walk->optype = grant->is_grant ? "GRANT" : "REVOKE";
	walk->objtype = grant->objtype;
	foreach_ptr (Node, object, grant->objects)
	{
		subject_begin(walk);
		subject_set(walk, slot_of_object(walk, named, object));
	}
	walk_node(walk, list_make2(grant->grantees, grant->grantor));
}

void
walk_grant_roles(Walk *walk, Node *tree)
{
	GrantRoleStmt *grant = castNode(GrantRoleStmt, tree);

	walk->optype = grant->is_grant ? "GRANT" : "REVOKE";
	walk_subjects(walk, grant->granted_roles);
	walk_node(walk, list_make2(grant->grantee_roles, grant->grantor));
}
