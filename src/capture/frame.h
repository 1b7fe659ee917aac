/*
 * frame.h
 *		One running statement, as the parts of capture share it.
 */
#ifndef DDLGATE_CAPTURE_FRAME_H
#define DDLGATE_CAPTURE_FRAME_H

#include "catalog/objectaccess.h"
#include "catalog/objectaddress.h"
#include "nodes/params.h"
#include "nodes/plannodes.h"
#include "utils/relcache.h"

#include "publish/publish.h"

typedef struct Frame
{
	struct Frame *outer;
	MemoryContext context; /* outlives the commits of a CONCURRENTLY command */
	NodeTag kind;		   /* of the tree that the server runs */
	bool recorded;		   /* false if it is only watched for its effect on keys and indexes */

	/* as it began: the server switches these while it works */
	Oid user;
	const char *search_path;
	bool conforming_strings; /* when its text was parsed */

	const char *text; /* NULL for a CREATE TABLE AS that has none of its own */
	Node *tree;
	const IntoClause *into;	   /* of a CREATE TABLE AS */
	const char *import_schema; /* of an IMPORT FOREIGN SCHEMA */

	DdlRecord record;
	DdlFacts facts;
	DdlStatement *statement;
	bool global_temp;
	Publication *publication;
	bool changed; /* it has begun to change the catalogs */
	bool finished;

	List *touched;			/* OIDs of tables and indexes */
	List *created;			/* of ObjectAddress */
	List *invalid_indexes;	/* of QualifiedName: those that it might make valid */
	AttrNumber old_columns; /* how many the altered table had */
	bool rows_vary;			/* the target might compute other values in a rewrite */
	bool values_taken;
} Frame;

/* frame.c: the life of a frame */
extern Frame *frame_begin(Frame *outer, const PlannedStmt *planned, const char *source,
						  ParamListInfo params);
extern void frame_see(Frame *frame, ObjectAccessType access, Oid classid, Oid objid);
extern void frame_finish(Frame *frame);
extern bool capture_enabled;

/* text.c: a statement's own text */
extern void text_take(Frame *frame, const PlannedStmt *planned, const char *source);
extern const char *text_as_unlogged(const char *text, const RangeVar *table);
extern bool text_explain_executes(const ExplainStmt *explain);
extern char *text_without_explain(const char *text);
extern bool text_is_global_temp(const char *text);

/* create_as.c: tables made from a query or from a temporary table */
extern const CreateTableAsStmt *create_as_within(const Node *executed);
extern bool create_as_needs_session(const CreateTableAsStmt *create, ParamListInfo params);
extern char *create_as_definition(const IntoClause *into, Oid relid, bool shared);
extern List *create_like_stand_ins(const CreateStmt *create);

/* computed.c: the values that ALTER TABLE gives to existing rows */
extern bool computed_may_differ(const Node *tree);
extern void computed_begin(Frame *frame);
extern void computed_rewrite(Frame *frame, Oid relid);
extern void computed_finish(Frame *frame);

/* bounds.c: partition bounds that are expressions */
extern bool bound_is_computed(Node *tree);
extern char *bound_as_stored(const Frame *frame);

/* chosen.c: names that the server numbered */
extern List *chosen_names(const Frame *frame);

/* indexes.c: invalid indexes */
extern void indexes_watch(Frame *frame, Oid table);
extern void indexes_watch_one(Frame *frame, Oid index);
extern bool indexes_names_invalid(const DdlStatement *statement);
extern void indexes_finish(const Frame *frame);

/* temp_dependents.c: permanent objects that depend on temporary ones */
extern bool temp_dependent_is_possible(const Frame *frame);
extern bool temp_dependent_was_made(const Frame *frame);
extern bool temp_dependent_is_named(const DdlStatement *statement);

/* follow_up.c: statements of ddlgate's own making, and replica identities */
extern void follow_up_publish(const char *text, Oid table);
extern void follow_up_identities(const Frame *frame);

#endif
