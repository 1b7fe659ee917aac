/*
 * frame_life.c
 *		The life of a frame: when its statement is described, and when its record is written.
 *
 * A statement is described at its first catalog change.  By then it holds its locks and users'
 * ddl_command_start triggers have run, so names resolve as they do for the statement itself, and
 * the change is not yet visible.  The record is written there too, ahead of any row that the
 * statement goes on to write.  A command that commits on its own, stores a password, may come to
 * depend on a temporary object or may attach an invalid index is written only once it has
 * succeeded.  A concurrent detach is written twice, since its first commit already changes what
 * the parent's statements do.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "capture/bounds.h"
#include "capture/computed.h"
#include "capture/concurrent.h"
#include "capture/create_as.h"
#include "capture/follow_up.h"
#include "capture/frame_life.h"
#include "capture/indexes.h"
#include "capture/like_indexes.h"
#include "capture/misfits.h"
#include "capture/renamed_key.h"
#include "capture/renames.h"
#include "capture/statement_text.h"
#include "capture/temp_dependents.h"
#include "ddl/clauses.h"
#include "publish/both_ways.h"
#include "publish/chosen.h"
#include "publish/key_indexes.h"
#include "publish/neighbours.h"
#include "publish/session.h"
#include "publish/wal_message.h"
#include "secrets/secrets.h"
#include "store/catalog.h"
#include "store/journal.h"
#include "store/rule_store.h"

typedef void (*FrameStep)(Frame *frame, void *argument);

typedef struct Beginning
{
	const PlannedStmt *planned;
	const char *source;
	ParamListInfo params;
} Beginning;

/*
 * Run a step in the frame's memory, as the user and under the search_path that its statement
 * began with, and reading strings as it was read.
 */
static void
as_statement(Frame *frame, FrameStep step, void *argument)
{
	MemoryContext caller = MemoryContextSwitchTo(frame->context);
	bool conforming = standard_conforming_strings;
	int nest_level = 0;
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(frame->user, security);
	if (strcmp(namespace_search_path, frame->search_path) != 0)
		nest_level = setting_override("search_path", frame->search_path);
	standard_conforming_strings = frame->conforming_strings;
	PG_TRY();
	{
		step(frame, argument);
	}
	PG_FINALLY();
	{
		standard_conforming_strings = conforming;
	}
	PG_END_TRY();
	if (nest_level)
		AtEOXact_GUC(false, nest_level);
	SetUserIdAndSecContext(user, security);
	MemoryContextSwitchTo(caller);
}

static void
prepare(Frame *frame, void *argument)
{
	const Beginning *beginning = argument;
	const CreateTableAsStmt *create = create_as_within(beginning->planned->utilityStmt);

	if (create)
	{
		frame->into = copyObject(create->into);
		frame->record.definition_only = create_as_needs_session(create, beginning->params);
	}
	text_take(frame, beginning->planned, beginning->source);
	if (frame->text == NULL && create == NULL)
		return;

	session_record(&frame->record, GetUserId());
	if (frame->tree && IsA(frame->tree, CreateStmt))
		frame->record.stand_ins = create_like_stand_ins((CreateStmt *) frame->tree);
}

/* Another extension can hand the server a tree that no text stands for. */
static void
report_textless(void)
{
	const char *reason = "the statement's text does not match what the server was asked to run";
	List *extracts = rule_store_extracts();

	ereport(WARNING, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("ddlgate cannot replicate this statement"), errdetail("%s.", reason),
			errhint("Repeat its effect on each target."));
	foreach_ptr (RuleSet, extract, extracts)
		journal_history(&(HistoryEntry){
			.process = extract->process, .outcome = OUTCOME_FAILED, .error = reason});
}

Frame *
frame_begin(Frame *outer, const PlannedStmt *planned, const char *source, ParamListInfo params)
{
	const Node *executed = planned->utilityStmt;
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate statement", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Frame *frame = palloc0(sizeof(Frame));

	frame->outer = outer;
	frame->context = context;
	frame->kind = nodeTag(executed);
	frame->user = GetUserId();
	frame->search_path = pstrdup(namespace_search_path);
	frame->conforming_strings = standard_conforming_strings;
	frame->first_command = GetCurrentCommandId(false);
	if (IsA(executed, ImportForeignSchemaStmt))
		frame->import_schema = pstrdup(((ImportForeignSchemaStmt *) executed)->local_schema);
	else if (IsA(executed, ReindexStmt))
		indexes_watch(frame, InvalidOid);

	if (session_is_captured() && frame->import_schema == NULL &&
		!neighbour_owns_statement(executed) &&
		(ddl_policy(executed) == DDL_POLICY_REPLICATE || create_as_within(executed)))
	{
		as_statement(frame, prepare, &(Beginning){planned, source, params});
		frame->recorded = frame->text || frame->into;
		if (!frame->recorded)
			report_textless();
	}

	/* What follows from these is worked out from their trees, even if they are not recorded. */
	if (frame->tree == NULL &&
		(IsA(executed, ClusterStmt) || IsA(executed, AlterTableStmt) || IsA(executed, RenameStmt)))
		frame->tree = copyObject(planned->utilityStmt);
	MemoryContextSwitchTo(caller);

	/* From here on the hook frees it, whatever happens. */
	MemoryContextSetParent(context, TopMemoryContext);
	return frame;
}

static bool
wants_global_temp(const Frame *frame)
{
	List *extracts = rule_store_extracts();
	bool wanted = false;

	foreach_ptr (RuleSet, extract, extracts)
		wanted |= extract->options.capture_global_temp;
	return wanted && frame->text && text_is_global_temp(frame->text);
}

static void
take_text(Frame *frame, const char *text)
{
	if (text != frame->text)
		frame->tree = ddl_parse(text);
	frame->text = text;
}

/* argument points to the OID of the table that CREATE TABLE AS has just made, if it has. */
static void
describe(Frame *frame, void *argument)
{
	Oid created = *(Oid *) argument;
	DdlRecord *record = &frame->record;

	frame->global_temp = wants_global_temp(frame);
	if (OidIsValid(created) && frame->into->viewQuery == NULL)
	{
		char *text = create_as_definition(frame->into, created, frame->global_temp);

		record->definition = *publish_describe_text(text);
		if (frame->text == NULL || frame->global_temp)
		{
			take_text(frame, text);
			record->definition_only = true;
		}
	}
	else if (frame->global_temp && IsA(frame->tree, CreateStmt))
		take_text(frame, text_as_unlogged(frame->text, ((CreateStmt *) frame->tree)->relation));
	if (frame->text == NULL)
		return;

	take_text(frame, concurrent_current_text(frame));
	frame->statement = ddl_describe(frame->text, frame->tree);
	if (ddl_is_concurrent(frame->tree))
		concurrent_note_schemas(frame);
	record->may_be_missing =
		indexes_names_invalid(frame->statement) || temp_dependent_is_named(frame->statement);
	record->reaches_pending = frame->changed && concurrent_reaches_pending(frame);
	if (frame->changed)
		like_indexes_begin(frame);
	indexes_watch_partitions(frame);
	record->awaits_facts =
		computed_may_differ(frame->tree) || bound_is_computed(frame->tree) || frame->models != NIL;
	if (computed_may_differ(frame->tree))
		computed_begin(frame);
}

/* Some applications make temporary objects all the time, so these get no history row. */
static bool
is_temporary(const DdlStatement *statement)
{
	foreach_ptr (DdlObject, object, statement->objects)
		if (object->locality != DDL_LOCAL_TEMPORARY)
			return false;
	return true;
}

static void
publish(Frame *frame, void *argument)
{
	Offer offer = {
		.statement = frame->statement, .record = &frame->record, .global_temp = frame->global_temp};

	if (frame->statement == NULL || temp_dependent_was_made(frame) ||
		is_temporary(frame->statement))
		return;

	/* What did nothing here could still run its query or build its index on the target. */
	if (!frame->changed && (frame->into || frame->kind == T_IndexStmt))
		offer.refusal = "IF NOT EXISTS found it there";
	frame->record.renamed_schema = concurrent_renamed_schema(frame);
	frame->publication = publish_statement(&offer);
}

/* The target's own run of an extension's script fills that extension's tables. */
static void
mark_script(const Frame *frame, bool running)
{
	StringInfoData payload;

	if (frame->kind != T_CreateExtensionStmt && frame->kind != T_AlterExtensionStmt)
		return;
	initStringInfo(&payload);
	wire_put_byte(&payload, running);
	wal_message_write(WAL_MESSAGE_SCRIPT, NULL, &payload);
}

static bool
waits_for_result(const Frame *frame)
{
	return ddl_is_concurrent(frame->tree) || ddl_sets_password(frame->tree) ||
		   temp_dependent_is_possible(frame) || frame->adoptable_indexes != NIL;
}

static void
first_change(Frame *frame, Oid created)
{
	frame->changed = true;
	if (frame->recorded)
	{
		as_statement(frame, describe, &created);
		if (frame->statement && !waits_for_result(frame))
			as_statement(frame, publish, NULL);
	}
	mark_script(frame, true);
}

static void
rewrite(Frame *frame, void *argument)
{
	computed_rewrite(frame, *(Oid *) argument);
}

/* A new relation is not in the catalogs yet, but its cache entry is there. */
static void
see_new_relation(Frame *frame, Oid relid)
{
	Relation relation = RelationIdGetRelation(relid);
	Oid rewritten = InvalidOid;

	if (relation == NULL)
		return;
	if (relation->rd_rel->relkind == RELKIND_RELATION)
		rewritten = relation->rd_rel->relrewrite;
	RelationClose(relation);

	if (OidIsValid(rewritten))
	{
		indexes_watch(frame, rewritten);
		if (frame->publication && computed_may_differ(frame->tree))
			as_statement(frame, rewrite, &rewritten);
	}
}

static void
see_relation(Frame *frame, ObjectAccessType access, Oid relid)
{
	if (access == OAT_TRUNCATE)
	{
		/* With no partition to empty it would be logged with no id, which the decoder asserts
		 * against. */
		(void) GetCurrentTransactionId();
		indexes_watch(frame, relid);
		return;
	}
	if (access == OAT_POST_CREATE)
		see_new_relation(frame, relid);
	else if (access == OAT_DROP && get_rel_relkind(relid) == RELKIND_INDEX)
	{
		/* ALTER COLUMN TYPE builds it again. */
		if (frame->kind == T_AlterTableStmt)
			indexes_watch_one(frame, relid);
		relid = IndexGetRelation(relid, false);
	}
	else if (access == OAT_DROP && get_rel_relkind(relid) != RELKIND_RELATION)
		return;
	frame->touched = lappend_oid(frame->touched, relid);
}

void
frame_see(Frame *frame, ObjectAccessType access, Oid classid, Oid objid)
{
	MemoryContext caller = MemoryContextSwitchTo(frame->context);
	bool new_relation = access == OAT_POST_CREATE && classid == RelationRelationId;

	if (!frame->changed && access == OAT_POST_ALTER && classid == RelationRelationId)
		take_text(frame, renamed_key_text(frame, objid));
	if (frame->recorded && access == OAT_DROP && classid == ConstraintRelationId &&
		ddl_subcommand(frame->tree, AT_DropConstraint))
		renamed_key_refuse_drop(frame, objid);
	if (!frame->changed && (frame->into == NULL || new_relation))
		first_change(frame, frame->into ? objid : InvalidOid);

	if (access == OAT_POST_CREATE)
	{
		ObjectAddress *object = palloc(sizeof(ObjectAddress));

		ObjectAddressSet(*object, classid, objid);
		frame->created = lappend(frame->created, object);
	}
	renames_see(frame, access, classid, objid);
	if (classid == RelationRelationId)
		see_relation(frame, access, objid);
	else if (classid == InheritsRelationId || classid == IndexRelationId)
		frame->touched = lappend_oid(frame->touched, objid);
	MemoryContextSwitchTo(caller);
}

static void
conclude(Frame *frame, void *argument)
{
	Oid none = InvalidOid;

	if (!frame->changed ||
		(frame->index_definition && concurrent_current_text(frame) != frame->text))
		describe(frame, &none);
	indexes_publish_adopted(frame);
	if (frame->publication == NULL)
		publish(frame, NULL);
	if (frame->publication == NULL)
		return;
	if (computed_may_differ(frame->tree))
		computed_finish(frame);
	if (bound_is_computed(frame->tree))
		frame->facts.bound = bound_as_stored(frame);
	like_indexes_finish(frame);
	frame->facts.attached = indexes_attached(frame);
	frame->facts.key_indexes = key_indexes_of(frame->created);
	chosen_names(frame->created, false, frame->kind == T_CreateStmt, &frame->facts);
	publish_finish(frame->publication, &frame->facts);
}

/* Publish the first step of a detach, and leave the frame to take the second as a new statement. */
static void
first_commit(Frame *frame, void *argument)
{
	concurrent_note_objects(frame);
	if (!OidIsValid(frame->detach_partition))
		return;
	frame->record.begins_detach = true;
	frame->record.detach_adds_check = frame->created != NIL;
	frame->changed = false;
	conclude(frame, NULL);

	frame->record.begins_detach = frame->record.detach_adds_check = false;
	frame->publication = NULL;
	frame->created = NIL;
}

/* A concurrent drop takes an identity index away with its first commit, and may never end. */
void
frame_before_commit(Frame *frame)
{
	bool is_sent = frame->recorded && frame->tree && ddl_is_concurrent(frame->tree);

	if (frame->has_committed || !(is_sent || frame->kind == T_DropStmt))
		return;
	frame->has_committed = true;
	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	if (is_sent)
		as_statement(frame, first_commit, NULL);
	follow_up_identities(frame);
	PopActiveSnapshot();
}

void
frame_finish(Frame *frame)
{
	MemoryContext caller;
	bool own_snapshot = !ActiveSnapshotSet();

	if (frame->finished)
		return;
	frame->finished = true;

	CommandCounterIncrement();
	if (!catalog_installed())
		return;

	/* After a command that commits on its own there is none, and TOAST needs one. */
	if (own_snapshot)
		PushActiveSnapshot(GetTransactionSnapshot());
	if (frame->recorded)
		as_statement(frame, conclude, NULL);

	caller = MemoryContextSwitchTo(frame->context);
	if (frame->changed)
		mark_script(frame, false);
	indexes_finish(frame);
	renames_finish(frame);
	misfits_warn(frame);
	if (frame->recorded && frame->changed && frame->tree != NULL)
		two_way_note_columns(frame->tree);
	follow_up_identities(frame);
	MemoryContextSwitchTo(caller);
	if (own_snapshot)
		PopActiveSnapshot();
}
