/*
 * row_type.c
 *		Reading the text of a value of any type, with its domains' constraints left for later.
 *
 * A domain's input function enforces every constraint, though an old value need meet none and a new
 * one only some; see publish/checks.h.  A null is never refused: an outer join or an added
 * attribute can put one in any domain.  So an array or a row that holds a domain is taken apart as
 * text, and put together again.  The same is done where it holds a regclass or the like.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "apply/heap/row_target.h"
#include "apply/rows/row_type.h"
#include "publish/checks.h"
#include "util/text.h"
#include "util/types.h"

/* No object gets an OID as high as this until two billion others have. */
#define UNUSED_OID_BIT 0x80000000U

struct TypeReader
{
	Oid type;
	Oid base; /* if type is a domain; else the same */
	int32 typmod;
	List *checks; /* of DomainCheck */
	FmgrInfo input;
	Oid parameter;
	bool names_object;

	/* if it is taken apart */
	TypeReader **parts; /* an array's element, or a row's attributes, NULL where dropped */
	TupleDesc columns;
	TupleDesc text_columns; /* one for each that is not dropped */
};

typedef struct DomainCheck
{
	const char *name;
	ExprState *state;
} DomainCheck;

typedef struct UncheckedValue
{
	const TypeReader *reader;
	Datum value;
} UncheckedValue;

static List *
enforced_checks(Oid type, DomainPolicy *policy)
{
	DomainConstraintRef *domain = palloc(sizeof(DomainConstraintRef));
	List *waived = NIL;
	List *checks = NIL;

	for (Oid level = type; get_typtype(level) == TYPTYPE_DOMAIN;
		 level = GetSysCacheOid1(TYPEOID, Anum_pg_type_typbasetype, ObjectIdGetDatum(level)))
		waived = list_concat(
			waived, checks_waived(InvalidOid, level, policy->source_checks, policy->old_rows));
	InitDomainConstraintRef(type, domain, CurrentMemoryContext, false);
	foreach_ptr (const DomainConstraintState, constraint, domain->constraints)
	{
		DomainCheck *check;

		if (constraint->constrainttype != DOM_CONSTRAINT_CHECK ||
			text_is_listed(waived, constraint->name))
			continue;
		check = palloc(sizeof(DomainCheck));
		*check = (DomainCheck){constraint->name, ExecInitExpr(constraint->check_expr, NULL)};
		checks = lappend(checks, check);
		policy->runs_code |= row_expression_runs_code((Node *) constraint->check_expr);
	}
	return checks;
}

static bool
needs_taking_apart(Oid type)
{
	ListCell *cell;

	for_each_from (cell, type_parts(type), 1)
		if (get_typtype(lfirst_oid(cell)) == TYPTYPE_DOMAIN || type_names_object(lfirst_oid(cell)))
			return true;
	return false;
}

static bool
is_separated_by_commas(Oid element)
{
	return (char) GetSysCacheOid1(TYPEOID, Anum_pg_type_typdelim, ObjectIdGetDatum(element)) == ',';
}

static void
prepare_row(TypeReader *reader, DomainPolicy *policy)
{
	TupleDesc columns = reader->columns = lookup_rowtype_tupdesc_copy(reader->base, -1);
	int count = 0;

	reader->parts = palloc0(columns->natts * sizeof(TypeReader *));
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped)
			reader->parts[i] = type_reader_create(column->atttypid, column->atttypmod, policy);
		count += !column->attisdropped;
	}
	reader->text_columns = CreateTemplateTupleDesc(count);
	for (int i = 1; i <= count; i++)
		TupleDescInitEntry(reader->text_columns, (AttrNumber) i, "text", TEXTOID, -1, 0);
	BlessTupleDesc(reader->text_columns);
}

TypeReader *
type_reader_create(Oid type, int32 typmod, DomainPolicy *policy)
{
	TypeReader *reader = palloc0(sizeof(TypeReader));
	Oid function;

	check_stack_depth();
	reader->type = type;
	reader->base = getBaseTypeAndTypmod(type, &typmod);
	reader->typmod = typmod;
	reader->checks = reader->base != type ? enforced_checks(type, policy) : NIL;
	getTypeInputInfo(reader->base, &function, &reader->parameter);
	fmgr_info(function, &reader->input);
	reader->names_object = type_names_object(reader->base);
	if (function == F_RECORD_IN && needs_taking_apart(reader->base))
		prepare_row(reader, policy);
	else if (function == F_ARRAY_IN && is_separated_by_commas(reader->parameter) &&
			 needs_taking_apart(reader->base))
	{
		reader->parts = palloc(sizeof(TypeReader *));
		reader->parts[0] = type_reader_create(reader->parameter, typmod, policy);
	}
	return reader;
}

static Datum
read_array(TypeReader *reader, const char *string, List **unchecked)
{
	ArrayType *texts = DatumGetArrayTypeP(
		InputFunctionCall(&reader->input, unconstify(char *, string), TEXTOID, -1));
	TypeCacheEntry *element = lookup_type_cache(reader->parameter, 0);
	Datum *values;
	bool *nulls;
	int count;

	deconstruct_array(texts, TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls, &count);
	for (int i = 0; i < count; i++)
		if (!nulls[i])
			values[i] = type_read(reader->parts[0], TextDatumGetCString(values[i]), unchecked);
	return PointerGetDatum(construct_md_array(values, nulls, ARR_NDIM(texts), ARR_DIMS(texts),
											  ARR_LBOUND(texts), element->type_id, element->typlen,
											  element->typbyval, element->typalign));
}

static Datum
read_row(TypeReader *reader, const char *string, List **unchecked)
{
	HeapTupleHeader texts = DatumGetHeapTupleHeader(InputFunctionCall(
		&reader->input, unconstify(char *, string), RECORDOID, reader->text_columns->tdtypmod));
	Datum *values = palloc0(reader->columns->natts * sizeof(Datum));
	bool *nulls = palloc(reader->columns->natts * sizeof(bool));
	AttrNumber number = 0;

	for (int i = 0; i < reader->columns->natts; i++)
	{
		nulls[i] = true;
		if (reader->parts[i] != NULL)
			values[i] = GetAttributeByNum(texts, ++number, &nulls[i]);
		if (!nulls[i])
			values[i] = type_read(reader->parts[i], TextDatumGetCString(values[i]), unchecked);
	}
	return HeapTupleGetDatum(heap_form_tuple(reader->columns, values, nulls));
}

/*
 * An object that is gone prints as the source's OID, and a temporary one is never here.  Such a
 * value must not come to name another object.
 */
static Datum
read_object(TypeReader *reader, const char *string)
{
	bool is_temporary = strncmp(string, "pg_temp_", strlen("pg_temp_")) == 0;
	Oid oid = is_temporary
				  ? string_hash(string, strlen(string) + 1)
				  : DatumGetObjectId(InputFunctionCall(&reader->input, unconstify(char *, string),
													   reader->parameter, -1));
	Oid output;
	bool varlena;

	getTypeOutputInfo(reader->base, &output, &varlena);
	if (is_temporary || (isdigit((unsigned char) string[0]) &&
						 strcmp(OidOutputFunctionCall(output, ObjectIdGetDatum(oid)), string) != 0))
		oid |= UNUSED_OID_BIT;
	return ObjectIdGetDatum(oid);
}

Datum
type_accept(TypeReader *reader, Datum value, List **unchecked)
{
	if (reader->checks != NIL)
	{
		UncheckedValue *later = palloc(sizeof(UncheckedValue));

		*later = (UncheckedValue){reader, value};
		*unchecked = lappend(*unchecked, later);
	}
	return value;
}

Datum
type_read(TypeReader *reader, const char *string, List **unchecked)
{
	Datum value;

	if (reader->parts != NULL)
		value = (reader->columns ? read_row : read_array)(reader, string, unchecked);
	else if (reader->names_object)
		value = read_object(reader, string);
	else
		value = InputFunctionCall(&reader->input, unconstify(char *, string), reader->parameter,
								  reader->typmod);
	return type_accept(reader, value, unchecked);
}

void
type_check_domains(List *unchecked, ExprContext *context)
{
	foreach_ptr (UncheckedValue, pending, unchecked)
	{
		const TypeReader *reader = pending->reader;

		context->domainValue_datum = pending->value;
		context->domainValue_isNull = false;
		foreach_ptr (const DomainCheck, check, reader->checks)
		{
			if (!ExecCheck(check->state, context))
				ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
						errmsg("value for domain %s violates check constraint \"%s\"",
							   format_type_be(reader->type), check->name));
		}
	}
}
