/*
 * row_type.h
 *		Reading the text of a value of any type, with its domains' constraints left for later.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_TYPE_H
#define DDLGATE_APPLY_ROWS_ROW_TYPE_H

#include "nodes/execnodes.h"

typedef struct TypeReader TypeReader;

/* What a column's reader does about the constraints of its domains. */
typedef struct DomainPolicy
{
	List *source_checks; /* as for checks_waived() */
	bool old_rows;
	bool runs_code; /* set if one that is enforced calls a function that is not built in */
} DomainPolicy;

/* In the current memory context. */
extern TypeReader *type_reader_create(Oid type, int32 typmod, DomainPolicy *policy);

/* Each value of a domain that is met is added to *unchecked, in the current memory context. */
extern Datum type_read(TypeReader *reader, const char *string, List **unchecked);

/* The same for a value of the base type that came in binary. */
extern Datum type_accept(TypeReader *reader, Datum value, List **unchecked);

/* Raise an error if one of those values fails a constraint. */
extern void type_check_domains(List *unchecked, ExprContext *context);

#endif
