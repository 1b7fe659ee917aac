/*
 * provenance.c
 *		Where replicated work has been, as it is kept in WAL.
 */
#include "postgres.h"

#include "wire/provenance.h"

void
wire_put_provenance(StringInfo out, const Provenance *provenance)
{
	wire_put_strings(out, provenance->path);
	wire_put_string(out, provenance->tag);
	wire_put_byte(out, provenance->notag);
}

Provenance *
wire_get_provenance(WireReader *in)
{
	Provenance *provenance = palloc(sizeof(Provenance));

	provenance->path = wire_get_strings(in);
	provenance->tag = wire_get_string(in);
	provenance->notag = wire_get_byte(in) != 0;
	return provenance;
}
