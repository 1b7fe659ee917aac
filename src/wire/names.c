/*
 * names.c
 *		A statement's ResolvedNames on the wire.
 *
 * The database, user and search_path, then each entry: its key, its facts, and the schema and
 * extension of each overload.
 */
#include "postgres.h"

#include "ddl/resolved_names.h"
#include "wire/names.h"

#define ENTRY_MISSING 0x01
#define ENTRY_TEMPORARY 0x02

static void
put_lists(StringInfo out, const NameEntry *entry)
{
	wire_put_number(out, list_length(entry->ancestors));
	foreach_ptr (const QualifiedName, ancestor, entry->ancestors)
	{
		wire_put_string(out, ancestor->schema);
		wire_put_string(out, ancestor->name);
	}
	wire_put_number(out, list_length(entry->overloads));
	foreach_ptr (const NameEntry, overload, entry->overloads)
	{
		wire_put_string(out, overload->schema);
		wire_put_string(out, overload->extension);
	}
	wire_put_number(out, list_length(entry->literal_types));
	foreach_oid (type, entry->literal_types)
		wire_put_number(out, type);
}

static void
get_lists(WireReader *in, NameEntry *entry)
{
	for (int left = wire_get_count(in); left > 0; left--)
	{
		QualifiedName *ancestor = palloc(sizeof(QualifiedName));

		ancestor->schema = wire_get_name(in);
		ancestor->name = wire_get_name(in);
		entry->ancestors = lappend(entry->ancestors, ancestor);
	}
	for (int left = wire_get_count(in); left > 0; left--)
	{
		NameEntry *overload = palloc0(sizeof(NameEntry));

		overload->key = entry->key;
		overload->schema = wire_get_name(in);
		overload->extension = wire_get_optional_string(in);
		entry->overloads = lappend(entry->overloads, overload);
	}
	for (int left = wire_get_count(in); left > 0; left--)
		entry->literal_types = lappend_oid(entry->literal_types, (Oid) wire_get_number(in));
}

static void
put_entry(StringInfo out, const NameEntry *entry)
{
	wire_put_byte(out, entry->key.kind);
	wire_put_string(out, entry->key.schema);
	wire_put_string(out, entry->key.name);
	wire_put_string(out, entry->key.detail);
	wire_put_byte(out,
				  (entry->missing ? ENTRY_MISSING : 0) | (entry->temporary ? ENTRY_TEMPORARY : 0));
	wire_put_string(out, entry->schema);
	wire_put_string(out, entry->objtype);
	wire_put_string(out, entry->extension);
	wire_put_string(out, entry->owner);
	wire_put_string(out, entry->shape);
	put_lists(out, entry);
}

static NameEntry *
get_entry(WireReader *in)
{
	NameEntry *entry = palloc0(sizeof(NameEntry));
	uint8 flags;

	entry->key.kind = wire_get_byte(in);
	if (entry->key.kind >= NAME_KINDS)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("ddlgate stream is corrupt: unknown kind of name %d", entry->key.kind));
	entry->key.schema = wire_get_optional_name(in);
	entry->key.name = wire_get_name(in);
	entry->key.detail = wire_get_optional_string(in);
	flags = wire_get_flags(in, ENTRY_MISSING | ENTRY_TEMPORARY);
	entry->missing = (flags & ENTRY_MISSING) != 0;
	entry->temporary = (flags & ENTRY_TEMPORARY) != 0;
	entry->schema = wire_get_optional_name(in);
	entry->objtype = wire_get_optional_string(in);
	entry->extension = wire_get_optional_string(in);
	entry->owner = wire_get_optional_name(in);
	entry->shape = wire_get_optional_string(in);
	get_lists(in, entry);
	return entry;
}

void
wire_put_names(StringInfo out, const ResolvedNames *names)
{
	wire_put_string(out, names->database);
	wire_put_string(out, names->user);
	wire_put_strings(out, names->search_path);
	wire_put_number(out, list_length(names->entries));
	foreach_ptr (const NameEntry, entry, names->entries)
		put_entry(out, entry);
}

ResolvedNames *
wire_get_names(WireReader *in)
{
	ResolvedNames *names = palloc0(sizeof(ResolvedNames));

	names->database = wire_get_string(in);
	names->user = wire_get_optional_string(in);
	names->search_path = wire_get_strings(in);
	for (int left = wire_get_count(in); left > 0; left--)
		resolved_add(names, get_entry(in));
	return names;
}
