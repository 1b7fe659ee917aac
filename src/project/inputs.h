/*
 * inputs.h
 *		What an expression reads of a change, as the parameters of its SQL.
 */
#ifndef DDLGATE_PROJECT_INPUTS_H
#define DDLGATE_PROJECT_INPUTS_H

#include "access/tupdesc.h"
#include "nodes/params.h"

#include "project/circumstances.h"
#include "project/fragment.h"
#include "rules/rules.h"
#include "wire/changes.h"

typedef enum Image
{
	IMAGE_CURRENT, /* the row that is being judged */
	IMAGE_BEFORE,
	IMAGE_AFTER,
	IMAGE_EITHER, /* the old value if there is one, else the new */
	IMAGE_KINDS = IMAGE_EITHER
} Image;

/* Where an expression is compiled. */
typedef struct RowShape
{
	const WireTable *table;
	const Oid
		*types;	  /* for each column, a built-in type that reads its text; NULL for those told */
	int encoding; /* of its text */
	ProcessKind side;
	TupleDesc target;					/* for its columns' widths; may be NULL */
	const Circumstances *circumstances; /* of the change in hand */
} RowShape;

typedef struct Inputs
{
	const RowShape *shape;
	List *parameters;	/* of Parameter, from $1 on */
	Bitmapset *columns; /* that are read */
	bool varies;		/* the result depends on more than the row, or may be MISSING */
	bool has_state;		/* it may be MISSING or INVALID although no value is missing */
	bool uses_time;		/* it may depend on the settings for dates and times */
	int width;			/* of the column that takes the result, or 0 */
} Inputs;

/* Raises an error if the table has no such column. */
extern Fragment *inputs_column(Inputs *inputs, const char *name, Image image);

extern Fragment *inputs_environment(Inputs *inputs, EnvironmentKey key);

/* A parameter for bytes that must not stand in a text. */
extern const char *inputs_secret(Inputs *inputs, const uint8 *bytes, int length);

/* Of OID: those of the parameters. */
extern List *inputs_types(const Inputs *inputs);

/* Once all are known: room for their values.  Then fill that from rows, of which any may be NULL.
 */
extern ParamListInfo inputs_prepare(const Inputs *inputs);

/* Returns whether some value is missing. */
extern bool inputs_read(const Inputs *inputs, const WireValue *const rows[IMAGE_KINDS],
						ParamListInfo values);

#endif
