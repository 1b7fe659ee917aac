/*
 * publish.c
 *		Offering a statement to this database's extracts, whoever ran it.
 *
 * Each extract narrows and substitutes for itself, so each gets a record of its own.  History is
 * written only at the end, because a record may be written from deep inside a catalog change.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "ddl/clauses.h"
#include "protect/prune.h"
#include "publish/chosen.h"
#include "publish/excluded_users.h"
#include "publish/password.h"
#include "publish/publish.h"
#include "publish/session.h"
#include "publish/wal_message.h"
#include "rules/row_rules.h"
#include "secrets/secrets.h"
#include "store/catalog.h"
#include "store/journal.h"
#include "store/rule_store.h"

typedef struct Decision
{
	const char *extract;
	const TableRules *protection; /* of its table, if it may have values for new columns */
	Verdict *verdict;
	bool sent;
} Decision;

struct Publication
{
	const char *role;
	bool awaits_facts;
	bool begins_detach;
	List *decisions;
};

static bool
tag_is_excluded(const RuleSet *extract, const Provenance *provenance)
{
	foreach_ptr (const char, tag, extract->options.excluded_tags)
		if (strcmp(tag, "+") == 0 || strcmp(tag, provenance->tag) == 0)
			return true;
	return false;
}

/* The option that keeps out statements of this origin, or NULL. */
static const char *
origin_refusal(const RuleSet *extract, const Provenance *provenance)
{
	if (provenance == NULL && excluded_user_is_connected(extract))
		return "EXCLUDEUSER";
	if (provenance == NULL || provenance->notag)
		return extract->options.ddl_applops ? NULL : "DDLOPTIONS IGNOREAPPLOPS";
	if (tag_is_excluded(extract, provenance))
		return psprintf("TRANLOGOPTIONS EXCLUDETAG %s", provenance->tag);
	return extract->options.ddl_replicates ? NULL : "DDLOPTIONS IGNOREREPLICATES";
}

bool
publish_sends_rows(const RuleSet *extract, const TableRules *rules, const Provenance *provenance)
{
	return provenance ? rules->replicates && !tag_is_excluded(extract, provenance) : rules->applops;
}

static bool
sends_inserts(const RuleSet *extract, const DdlStatement *statement, const Provenance *provenance)
{
	const DdlObject *object = linitial(statement->objects);
	SourceTable table = {statement->names->database, object->base, NIL};
	const TableRules *rules = rules_for_table(extract, &table);

	return rules && rules->inserts && publish_sends_rows(extract, rules, provenance);
}

SourceText *
publish_describe_text(const char *text)
{
	SourceText *described = palloc(sizeof(SourceText));

	*described = (SourceText){text, ddl_describe(text, ddl_parse(text))->names};
	return described;
}

Verdict *
publish_filter(const RuleSet *rules, const DdlStatement *statement, const DdlRecord *record)
{
	Verdict *verdict = rules_filter(rules, statement);

	foreach_ptr (ObjectVerdict, object, record->unfiltered ? verdict->objects : NIL)
	{
		if (object->included || object->source->locality != DDL_TRAVELS)
			continue;
		object->included = true;
		object->rule = "the load needs it";
	}
	return verdict;
}

/* The role may be gone by the time that a statement from another database is passed on. */
static const char *
seal_password(const RuleSet *extract, const char *role)
{
	RuleSet rules = *extract;

	if (!OidIsValid(get_role_oid(role, true)))
		rules.options.replicate_password = false;
	return password_seal(&rules, role);
}

static DdlRecord *
prepare(const RuleSet *extract, const Offer *offer, Verdict *verdict)
{
	const DdlStatement *statement = offer->statement;
	const char *refusal =
		offer->refusal ? offer->refusal : origin_refusal(extract, offer->provenance);
	const DdlStatement *pruned;
	DdlRecord *record;

	if (refusal)
		verdict_refuse(verdict, refusal);
	pruned = prune_statement(extract, verdict);
	if (!verdict_passes(verdict))
		return NULL;

	record = palloc(sizeof(DdlRecord));
	*record = *offer->record;
	record->actions = verdict->is_of_load ? 0 : verdict_actions(verdict);
	if (record->definition.text)
	{
		Verdict same = *verdict;

		same.steps = NIL;
		rules_finish(extract, &same,
					 ddl_describe_from(record->definition.text, record->definition.names));
		record->definition.text = same.final_text;
		record->rows_follow = sends_inserts(extract, statement, offer->provenance);

		/* Its query could spell out what the rules hold back. */
		if (extract->options.protects && rows_are_partial(prune_rules_of(extract, statement)))
		{
			pruned = ddl_describe_from(offer->record->definition.text, record->definition.names);
			record->definition_only = true;
		}
	}
	rules_finish(extract, verdict, pruned);
	record->statement = (SourceText){verdict->final_text, (pruned ? pruned : statement)->names};

	/* It may have been left out for something that it no longer depends on. */
	record->may_be_missing |= extract->options.prunes && IsA(statement->tree, DropStmt);
	record->password = ddl_sets_password(statement->tree)
						   ? seal_password(extract, ddl_password_role(statement->tree))
						   : NULL;
	return record;
}

DdlRecord *
publish_prepare(const RuleSet *extract, const DdlStatement *statement, const DdlRecord *record)
{
	Offer offer = {.statement = statement, .record = record};
	Verdict *judged = publish_filter(extract, statement, record);
	RuleSet of_any_origin = *extract;

	/* A load cannot tell who made an object, so the options on origins do not apply. */
	of_any_origin.options.ddl_applops = true;
	of_any_origin.options.excluded_users = NIL;
	judged->is_of_load = true;
	return prepare(&of_any_origin, &offer, judged);
}

static Decision *
offer_to(const RuleSet *extract, const Offer *offer)
{
	Decision *decision = palloc(sizeof(Decision));
	DdlRecord *record;

	decision->extract = extract->process;
	decision->verdict = rules_filter(extract, offer->statement);
	record = prepare(extract, offer, decision->verdict);
	decision->sent = record != NULL;
	decision->protection = extract->options.protects && IsA(offer->statement->tree, AlterTableStmt)
							   ? prune_rules_of(extract, offer->statement)
							   : NULL;
	if (record)
	{
		StringInfoData payload;

		initStringInfo(&payload);
		wire_put_record(&payload, record);
		wal_message_write(WAL_MESSAGE_STATEMENT, extract->process, &payload);
	}
	return decision;
}

Publication *
publish_statement(const Offer *offer)
{
	Publication *publication = palloc0(sizeof(Publication));
	List *extracts = rule_store_extracts();

	publication->role = offer->record->role;
	publication->awaits_facts = offer->record->awaits_facts;
	publication->begins_detach = offer->record->begins_detach;
	foreach_ptr (const RuleSet, extract, extracts)
	{
		if (!offer->global_temp || extract->options.capture_global_temp)
			publication->decisions = lappend(publication->decisions, offer_to(extract, offer));
	}
	return publication;
}

static void
write_facts(const char *extract, const DdlFacts *facts)
{
	StringInfoData payload;

	initStringInfo(&payload);
	wire_put_facts(&payload, facts);
	wal_message_write(WAL_MESSAGE_FACTS, extract, &payload);
}

static List *
values_to_send(const Decision *decision, List *values)
{
	List *sent = NIL;

	foreach_ptr (ColumnValue, value, values)
		if (decision->protection == NULL || !rows_hide(decision->protection, value->column))
			sent = lappend(sent, value);
	return sent;
}

void
publish_finish(Publication *publication, const DdlFacts *facts)
{
	bool rewrote = facts->rewritten != NIL;
	DdlFacts own = *facts;

	if (rewrote)
		wal_message_write(WAL_MESSAGE_REWRITE_END, NULL, NULL);
	own.awaited = publication->awaits_facts;
	foreach_ptr (const Decision, decision, publication->decisions)
	{
		HistoryEntry entry = {.process = decision->extract,
							  .role = publication->role,
							  .source_lsn = GetXLogInsertRecPtr(),
							  .outcome = OUTCOME_CAPTURED};

		own.values = values_to_send(decision, facts->values);

		/* Rewritten rows went to every replicat; empty facts tell one to drop them. */
		if (decision->sent && (own.awaited || facts_hold_choices(&own)))
			write_facts(decision->extract, &own);
		else if (rewrote)
			write_facts(decision->extract, &(DdlFacts){0});

		/* The statement may have dropped ddlgate.  A detach is entered at its second step. */
		if (catalog_installed() && !publication->begins_detach)
			journal_verdict(&entry, decision->verdict);
	}
}

void
publish_composed(const char *text, Oid table, bool may_be_missing)
{
	Oid owner = GetSysCacheOid1(RELOID, Anum_pg_class_relowner, ObjectIdGetDatum(table));
	DdlRecord record = {.may_be_missing = may_be_missing};
	Offer offer = {.record = &record};

	if (!session_is_captured() || !OidIsValid(owner) ||
		get_rel_persistence(table) == RELPERSISTENCE_TEMP)
		return;
	session_record(&record, has_privs_of_role(GetUserId(), owner) ? GetUserId() : owner);
	offer.statement = ddl_describe(text, ddl_parse(text));
	publish_finish(publish_statement(&offer), &(DdlFacts){0});
}

void
publish_chosen(const Provenance *provenance, List *created, DdlFacts facts)
{
	List *extracts = rule_store_extracts();

	if (extracts != NIL)
		chosen_names(created, true, false, &facts);
	foreach_ptr (const RuleSet, extract, facts_hold_choices(&facts) ? extracts : NIL)
	{
		if (origin_refusal(extract, provenance) == NULL)
			write_facts(extract->process, &facts);
	}
}

void
publish_rewrite(Oid relid)
{
	StringInfoData payload;

	if (rule_store_extracts() == NIL)
		return;
	initStringInfo(&payload);
	wire_put_number(&payload, relid);
	wal_message_write(WAL_MESSAGE_REWRITE, NULL, &payload);
}
