/*
 * record.h
 *		What travels for one statement: its record, and the facts known only at its end.
 */
#ifndef DDLGATE_WIRE_RECORD_H
#define DDLGATE_WIRE_RECORD_H

#include "datatype/timestamp.h"
#include "wire/buffer.h"

#include "util/value_text.h"

/* A text with the answers that describe it. */
typedef struct SourceText
{
	const char *text;
	ResolvedNames *names;
} SourceText;

typedef struct DdlRecord
{
	SourceText statement;
	SourceText definition; /* CREATE TABLE AS as a column list; else text is NULL */
	List *stand_ins;	   /* of SourceText: they make the temporary tables that LIKE copies */
	const char *role;	   /* NULL: the replicat's own */
	bool superuser;
	List *settings;				  /* of Setting */
	TimestampTz transaction_time; /* 0: now */
	TimestampTz statement_time;
	const char *password;		/* from password_seal(), if the text holds a placeholder */
	const char *renamed_schema; /* one of its own, that was renamed before it committed; or NULL */
	List *renamed_labels;		/* of char *: any enum's that were, by their old names */
	const char *altered_type;	/* a composite type within its reach that was altered; or NULL */
	uint32 actions;				/* the extract's EVENTACTIONS; see rules/event_actions.h */
	bool begins_detach;			/* it only marks its partition as pending detach */
	bool detach_adds_check;		/* that step gave the partition its bound as a constraint */
	bool reaches_pending;		/* it also acted on a partition whose detach is pending */
	bool rows_follow;			/* the extract sends the rows of the table that it fills */
	bool definition_only;		/* the statement's own text cannot run elsewhere */
	bool awaits_facts;			/* to be run when its DdlFacts arrive */
	bool may_be_missing;		/* it names what was never sent, such as an invalid index */
	bool unfiltered;			/* the load needs it whatever the filters say; not on the wire */
} DdlRecord;

/* The value that a new column has in the rows that were there before it. */
typedef struct ColumnValue
{
	const char *column;
	const char *value; /* NULL for NULL */
} ColumnValue;

/* A table whose rewritten rows were sent between the record and its facts. */
typedef struct RewrittenTable
{
	SourceTable *table;
	bool replaces; /* the target's rows are stale: it was unlogged, or rules read what changed */
} RewrittenTable;

/* A name that the server chose for an index, sequence, constraint or statistics object. */
typedef struct ChosenName
{
	SourceTable *table;
	const char *shape;
	const char *name;
	Oid catalog; /* that holds the object; pg_type for a constraint whose "table" is a domain */
} ChosenName;

/* An index of a partition, and the index of its parent that it is attached to. */
typedef struct AttachedIndex
{
	SourceTable *table;
	const char *name;
	const char *parent;
} AttachedIndex;

/* A foreign key, and the unique index that it refers to.  The shapes may be NULL. */
typedef struct KeyIndex
{
	SourceTable *table;
	const char *key;
	const char *key_shape;
	const char *index;
	const char *index_shape;
} KeyIndex;

/* The indexes that LIKE made, apart from those of constraints. */
typedef struct CopiedIndexes
{
	List *models; /* OIDs of the tables that it copied; NIL if a replicat passes them on */
	int count;
	List *statements; /* of SourceText: they make the copies and their comments */
} CopiedIndexes;

typedef struct DdlFacts
{
	bool awaited;				 /* by the latest record that is still waiting */
	List *values;				 /* of ColumnValue */
	List *rewritten;			 /* of RewrittenTable */
	List *chosen;				 /* of ChosenName */
	List *numbered;				 /* those of them that layout 1 can hold, with shapes by creation */
	const char *bound;			 /* a partition's FOR VALUES clause as it was computed; else NULL */
	List *attached;				 /* of AttachedIndex */
	const CopiedIndexes *copied; /* may be NULL */
	List *key_indexes;			 /* of KeyIndex */
} DdlFacts;

/* Whether they tell of anything that the server chose for the statement. */
static inline bool
facts_hold_choices(const DdlFacts *facts)
{
	return facts->chosen != NIL || facts->attached != NIL || facts->key_indexes != NIL;
}

extern void wire_put_record(StringInfo out, const DdlRecord *record);
extern DdlRecord *wire_get_record(WireReader *in);
extern void wire_put_facts(StringInfo out, const DdlFacts *facts);
extern DdlFacts *wire_get_facts(WireReader *in);

/* A record or facts for a version 1 stream.  Raises an error if a field cannot be done without. */
extern WireReader wire_without_fields(WireReader encoded);

#endif
