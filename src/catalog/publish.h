/*
 * publish.h
 *		Offering a statement to this database's extracts, whoever ran it.
 */
#ifndef DDLGATE_CATALOG_PUBLISH_H
#define DDLGATE_CATALOG_PUBLISH_H

#include "rules/judge.h"
#include "wire/provenance.h"
#include "wire/record.h"

/*
 * The record that an extract would send for a statement, or NULL if its rules exclude it.
 * *verdict, unless verdict is NULL, says why.  Writes nothing.
 */
extern DdlRecord *publish_prepare(const RuleSet *extract, const DdlStatement *statement,
								  const DdlRecord *record, Verdict **verdict);

/* Have the plugin send what is now written to a table as the rows of a rewrite. */
extern void publish_rewrite(Oid relid);

#endif
