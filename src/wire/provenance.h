/*
 * provenance.h
 *		Where replicated work has been, so that it never goes there again.
 */
#ifndef DDLGATE_WIRE_PROVENANCE_H
#define DDLGATE_WIRE_PROVENANCE_H

#include "wire/buffer.h"

typedef struct Provenance
{
	List *path;		 /* of char *: database identities, from the one where it began */
	const char *tag; /* of the replicat that applied it here */
	bool notag;
} Provenance;

extern void wire_put_provenance(StringInfo out, const Provenance *provenance);
extern Provenance *wire_get_provenance(WireReader *in);

#endif
