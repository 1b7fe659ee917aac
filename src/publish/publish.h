/*
 * publish.h
 *		Offering a statement to this database's extracts, whoever ran it.
 */
#ifndef DDLGATE_PUBLISH_PUBLISH_H
#define DDLGATE_PUBLISH_PUBLISH_H

#include "mapping/judge.h"
#include "wire/provenance.h"
#include "wire/record.h"

/* A text with this database's answers for the names in it. */
extern SourceText *publish_describe_text(const char *text);

/*
 * Whether an extract sends the changes that a transaction makes to a table with those rules.
 * provenance is NULL unless a replicat made them.
 */
extern bool publish_sends_rows(const RuleSet *extract, const TableRules *rules,
							   const Provenance *provenance);

/* The record that an extract would send for a statement, or NULL if none.  Writes nothing. */
extern DdlRecord *publish_prepare(const RuleSet *extract, const DdlStatement *statement,
								  const DdlRecord *record);

/* rules_filter(), except that all that can travel of an unfiltered record passes. */
extern Verdict *publish_filter(const RuleSet *rules, const DdlStatement *statement,
							   const DdlRecord *record);

typedef struct Offer
{
	const DdlStatement *statement;
	const DdlRecord *record;
	const Provenance *provenance; /* NULL for an ordinary connection's statement */
	bool global_temp;			  /* only for extracts with CAPTUREGLOBALTEMPTABLE */
	const char *refusal;		  /* why no extract may send it; else NULL */
} Offer;

typedef struct Publication Publication;

/* Judge the statement, and write its record for each extract that takes it. */
extern Publication *publish_statement(const Offer *offer);

/* Once it has run, in the same transaction: write its facts and its history. */
extern void publish_finish(Publication *publication, const DdlFacts *facts);

/*
 * Pass on what the server chose in a replicat's latest statement: the names of what it made, a list
 * of ObjectAddress, and the indexes that the facts hold.
 */
extern void publish_chosen(const Provenance *provenance, List *created, DdlFacts facts);

/*
 * Publish a statement that ddlgate has composed about a table, under a role that may alter the
 * table.  may_be_missing is as in a DdlRecord.
 */
extern void publish_composed(const char *text, Oid table, bool may_be_missing);

/* Have the plugin send what is now written to a table as the rows of a rewrite. */
extern void publish_rewrite(Oid relid);

#endif
