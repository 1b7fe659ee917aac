/*
 * changes.h
 *		Tables and row changes on the wire.
 *
 * A table is described before its first change, and again whenever its name or shape may have
 * changed.  A change names it by the source's OID.
 */
#ifndef DDLGATE_WIRE_CHANGES_H
#define DDLGATE_WIRE_CHANGES_H

#include "wire/buffer.h"

typedef struct WireColumn
{
	const char *name;
	Oid type; /* a built-in type's OID, else InvalidOid */
	int32 typmod;
	bool binary;	/* values come in the type's send format; else as text */
	bool key;		/* in the replica identity index or the extract's KEYCOLS */
	bool generated; /* a stored generated column; virtual ones are not sent */
	bool primary;	/* in the primary key; told only if that is not the key */
	bool varies;	/* computed from more than the row, or may be MISSING */
	bool is_local;	/* a MAP computes it, so its text is in this database's encoding; never sent */
	bool is_token;	/* it is no column, but one of TOKENS; its name starts with WIRE_TOKEN_SIGN */
} WireColumn;

#define WIRE_TOKEN_SIGN "@@"

typedef struct WireTable
{
	Oid id;
	SourceTable *source;
	bool full_identity; /* old rows come whole */
	bool has_excepted;	/* the rules keep some of its columns' values back */
	bool has_gaps;		/* a filter drops some changes of the rows that it lets through */
	List *withheld;		/* of char *: the columns that are left out */
	int ncolumns;
	WireColumn *columns;
	List *checks; /* of char *: constraints that only the source can judge; see publish/checks.h */
	uint32 actions; /* the extract's EVENTACTIONS for its rows, and for its truncates */
	uint32 truncate_actions;
} WireTable;

typedef enum WireValueKind
{
	WIRE_VALUE_NULL,
	WIRE_VALUE_PRESENT,
	WIRE_VALUE_UNSENT /* an unchanged TOAST value, or an old value that was not logged */
} WireValueKind;

/* Points into the message, where a zero byte follows it.  Text is in the source's encoding. */
typedef struct WireValue
{
	WireValueKind kind;
	int length;
	const char *data;
} WireValue;

typedef enum RowAction
{
	ROW_INSERT,
	ROW_UPDATE,
	ROW_DELETE,
	ROW_REWRITE /* a row as a statement's rewrite left it */
} RowAction;

/* For the values of one change together.  With its framing it must fit one allocation. */
#define WIRE_LARGEST_CHANGE_MB 1023

/* Longer values are of no use in naming a row. */
#define WIRE_LONGEST_SHOWN_VALUE 128

typedef struct RowChange
{
	RowAction action;
	Oid table;
	int ncolumns;		 /* of each row; the receiver checks it against the table's */
	WireValue *old_row;	 /* NULL for an insert, and for an update that kept its key */
	WireValue *new_row;	 /* NULL for a delete */
	const char *failure; /* why it could not be sent, which leaves only short values; else NULL */
} RowChange;

typedef struct WireTruncate
{
	List *tables; /* OIDs: each captured table that was emptied, by cascade too */
	bool restart_identity;
} WireTruncate;

/* A failure that REPERROR knows by its SQLSTATE. */
extern char *wire_failure(int sqlstate, const char *text);

/* Raise a change's failure, if it has one. */
extern void wire_raise_failure(const RowChange *change);

/* An update's new row, with the values that it left alone taken from the old. */
extern const WireValue *wire_whole_new_row(const RowChange *change);

/* The index of the last column of that name, or -1. */
extern int wire_column_index(const WireTable *table, const char *name);

/* A value as text in this database's encoding; NULL unless it is present.  Pin the settings. */
extern const char *wire_value_text(const WireColumn *column, const WireValue *value, int encoding);

/* Drop what a version 1 stream cannot hold. */
extern void wire_description_without_fields(WireTable *table);

/* Whether its send format is the same in every version, holds no text and needs no catalog. */
extern bool wire_type_is_binary(Oid type);

extern void wire_put_description(StringInfo out, const WireTable *table);
extern WireTable *wire_get_description(WireReader *in);

/* The rows that wire_get_change fills in last until its next call. */
extern void wire_put_change(StringInfo out, const RowChange *change);
extern void wire_get_change(WireReader *in, RowChange *change);

extern void wire_put_truncate(StringInfo out, const WireTruncate *truncate);
extern WireTruncate *wire_get_truncate(WireReader *in);

#endif
