/*
 * walk.h
 *		The walk that makes an Outline, as its files see each other.
 */
#ifndef DDLGATE_DDL_WALK_H
#define DDLGATE_DDL_WALK_H

#include "ddl/outline.h"

/* The names that one level of a query can see. */
typedef struct QueryScope
{
	struct QueryScope *parent;
	List *ctes;		  /* of CommonTableExpr */
	List *ranges;	  /* of ScopeRange */
	RangeVar *target; /* of an INSERT, UPDATE, DELETE or MERGE: never a CTE */
	NameSlot *target_slot;
} QueryScope;

typedef struct Walk
{
	Outline *outline;
	const char *user;
	const char *optype;
	ObjectType objtype;
	DdlSubject *subject;	/* the latest */
	const char *new_schema; /* while in the elements of CREATE SCHEMA */
	const char *method;		/* while in the columns of an index */
	bool has_created;		/* while in what the server reads once the new table exists */
	bool fills_table;		/* while in the query of CREATE TABLE AS */
	QueryScope *scope;
	List *qualifiers; /* of PendingQualifier */
} Walk;

/* walk.c: slots and subjects */
extern NameSlot *slot_add(Walk *walk, NameKind kind, const char *name);
extern NameSlot *slot_of_range(Walk *walk, RangeVar *range);
extern NameSlot *slot_of_names(Walk *walk, NameKind kind, List *names, int trailing);
extern NameSlot *slot_of_word(Walk *walk, NameKind kind, char **word);
extern NameSlot *slot_of_member(Walk *walk, NameKind kind, NameSlot *table, char **word);
extern NameSlot *slot_of_object(Walk *walk, ObjectType objtype, Node *object);
extern NameSlot *slot_of_routine(Walk *walk, NameKind kind, ObjectWithArgs *routine);
extern NameSlot *slot_of_type(Walk *walk, TypeName *type);
extern NameSlot *slot_of_label(Walk *walk, ObjectType objtype, const char *label);
extern NameKind kind_of_objtype(ObjectType objtype);
extern const char *role_name(Walk *walk, RoleSpec *role);
extern DdlSubject *subject_begin(Walk *walk);
extern NameSlot *subject_set(Walk *walk, NameSlot *own);
extern NameSlot *walk_subject(Walk *walk, Node *object);
extern void walk_subjects(Walk *walk, List *objects);
extern void walk_member_subject(Walk *walk, NameKind kind, RangeVar *table, char **name);
extern void walk_global_subject(Walk *walk, char **name);

/* walk_expression.c */
extern void walk_node(Walk *walk, void *node);
extern NameSlot *slot_of_literal(Walk *walk, Node *value, Oid type);
extern void walk_children(Walk *walk, void *node);

/* walk_query.c: the nodes that open a scope or add to one.  False for any other. */
extern bool walk_query_part(Walk *walk, Node *node);
extern void scope_push(Walk *walk);
extern void scope_add_alias(Walk *walk, const Alias *alias);
extern void scope_add_qualifier(Walk *walk, NameSlot *slot, int location);
extern void scope_expose(Walk *walk, NameSlot *slot);
extern void scope_bind_qualifiers(Walk *walk);

/* walk_part.c: the parts of definitions.  False for any other node. */
extern bool walk_part(Walk *walk, Node *node);
extern void walk_options(Walk *walk, ObjectType objtype, List *options);

/* walk_create.c and walk_alter.c: statements that need more than their row in policy.c */
typedef void StatementWalker(Walk *walk, Node *tree);

extern StatementWalker walk_create_table, walk_create_table_as, walk_select_into, walk_create_index,
	walk_create_trigger, walk_create_statistics, walk_create_schema, walk_create_function,
	walk_create_cast, walk_create_transform, walk_create_opclass, walk_opfamily, walk_import_schema;
extern StatementWalker walk_alter_table, walk_alter_domain, walk_alter_function,
	walk_alter_extension_member, walk_alter_ts_config, walk_alter_role_set,
	walk_alter_default_privileges, walk_move_all, walk_rename, walk_set_schema, walk_set_dependency,
	walk_owned, walk_grant, walk_grant_roles;
extern IntoClause *select_into(const SelectStmt *select);

/* policy.c */
extern void walk_statement(Walk *walk, Node *tree);
extern bool is_statement(const Node *node);

#endif
