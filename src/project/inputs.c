/*
 * inputs.c
 *		What an expression reads of a change, as the parameters of its SQL.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "project/inputs.h"

/* A column's value is followed by its state. */
typedef struct Parameter
{
	Oid type;
	int column; /* -1 for a constant and for a state */
	Image image;
	bool is_binary;
	FmgrInfo reader;
	Oid reader_parameter;
	Datum constant;
	EnvironmentKey key;
} Parameter;

static Parameter *
add_parameter(Inputs *inputs, Oid type, int column)
{
	Parameter *parameter = palloc0(sizeof(Parameter));

	*parameter = (Parameter){type, column};
	inputs->parameters = lappend(inputs->parameters, parameter);
	return parameter;
}

/* A type that is not built in may be another one here, or have any code behind it.  It is text. */
static int
add_column(Inputs *inputs, int column, Image image)
{
	const RowShape *shape = inputs->shape;
	Oid type = shape->types ? shape->types[column] : shape->table->columns[column].type;
	bool is_known =
		OidIsValid(type) && type < FirstGenbkiObjectId && get_typtype(type) != TYPTYPE_PSEUDO;
	Parameter *parameter = add_parameter(inputs, is_known ? type : TEXTOID, column);
	Oid function;

	parameter->image = image;
	parameter->is_binary = shape->table->columns[column].binary;
	(parameter->is_binary ? getTypeBinaryInputInfo : getTypeInputInfo)(
		parameter->type, &function, &parameter->reader_parameter);
	fmgr_info(function, &parameter->reader);
	inputs->columns = bms_add_member(inputs->columns, column);
	add_parameter(inputs, INT4OID, -1)->constant = Int32GetDatum(pg_strtoint32(STATE_MISSING));
	return list_length(inputs->parameters) - 2;
}

Fragment *
inputs_column(Inputs *inputs, const char *name, Image image)
{
	int column = wire_column_index(inputs->shape->table, name);
	int position = -1;
	Fragment *fragment;

	if (column < 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("a rule names column \"%s\", which %s table %s", name,
					   inputs->shape->side == PROCESS_EXTRACT ? "is not in"
															  : "the source does not send for",
					   relation_label(inputs->shape->table->source->name)),
				errhint("Change the rule."));
	foreach_ptr (const Parameter, known, inputs->parameters)
		if (known->column == column && known->image == image)
			position = foreach_current_index(known);
	if (position < 0)
		position = add_column(inputs, column, image);
	inputs->varies |= image != IMAGE_CURRENT;
	fragment =
		fragment_create(psprintf("$%d", position + 1),
						((const Parameter *) list_nth(inputs->parameters, position))->type, NIL);
	fragment->state = psprintf("$%d", position + 2);
	fragment->is_condition = false;
	return fragment;
}

Fragment *
inputs_environment(Inputs *inputs, EnvironmentKey key)
{
	add_parameter(inputs, TEXTOID, -1)->key = key;
	inputs->varies = true;
	return fragment_create(psprintf("$%d", list_length(inputs->parameters)), TEXTOID, NIL);
}

const char *
inputs_secret(Inputs *inputs, const uint8 *bytes, int length)
{
	add_parameter(inputs, BYTEAOID, -1)->constant =
		PointerGetDatum(cstring_to_text_with_len((const char *) bytes, length));
	return psprintf("$%d", list_length(inputs->parameters));
}

List *
inputs_types(const Inputs *inputs)
{
	List *types = NIL;

	foreach_ptr (const Parameter, parameter, inputs->parameters)
		types = lappend_oid(types, parameter->type);
	return types;
}

ParamListInfo
inputs_prepare(const Inputs *inputs)
{
	ParamListInfo values = makeParamList(list_length(inputs->parameters));

	foreach_ptr (const Parameter, parameter, inputs->parameters)
		values->params[foreach_current_index(parameter)] =
			(ParamExternData){.value = parameter->constant, .ptype = parameter->type};
	return values;
}

static const WireValue *
value_in(const WireValue *row, int column)
{
	return row != NULL && row[column].kind != WIRE_VALUE_UNSENT ? &row[column] : NULL;
}

static Datum
read_value(Parameter *parameter, const WireValue *value, int encoding)
{
	StringInfoData bytes = {.data = unconstify(char *, value->data), .len = value->length};
	char *text;

	if (parameter->is_binary)
		return ReceiveFunctionCall(&parameter->reader, &bytes, parameter->reader_parameter, -1);
	text = pg_any_to_server(pnstrdup(value->data, value->length), value->length, encoding);
	return InputFunctionCall(&parameter->reader, text, parameter->reader_parameter, -1);
}

bool
inputs_read(const Inputs *inputs, const WireValue *const rows[IMAGE_KINDS], ParamListInfo values)
{
	bool is_missing = false;

	foreach_ptr (Parameter, parameter, inputs->parameters)
	{
		ParamExternData *own = &values->params[foreach_current_index(parameter)];
		bool is_either = parameter->image == IMAGE_EITHER;
		const WireValue *value;

		if (parameter->key != ENVIRONMENT_NONE)
		{
			const char *text = circumstance_text(inputs->shape->circumstances, parameter->key,
												 inputs->shape->table, inputs->shape->side);

			own->isnull = text == NULL;
			own->value = text ? CStringGetTextDatum(text) : (Datum) 0;
		}
		if (parameter->column < 0)
			continue;
		value = value_in(rows[is_either ? IMAGE_BEFORE : parameter->image], parameter->column);
		if (value == NULL && is_either)
			value = value_in(rows[IMAGE_AFTER], parameter->column);
		own[0].isnull = value == NULL || value->kind == WIRE_VALUE_NULL;
		own[0].value =
			own[0].isnull ? (Datum) 0 : read_value(parameter, value, inputs->shape->encoding);
		own[1].isnull = value != NULL;
		is_missing |= value == NULL;
	}
	return is_missing;
}
