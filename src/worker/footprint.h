/*
 * footprint.h
 *		The tables that a lane's group has read and written.
 */
#ifndef DDLGATE_WORKER_FOOTPRINT_H
#define DDLGATE_WORKER_FOOTPRINT_H

#include "nodes/pg_list.h"

/* Lists of OIDs, in which a partitioned table stands for all its partitions. */
typedef struct Footprint
{
	MemoryContext context;
	List *read;
	List *written;
} Footprint;

/* From now on, this process notes each query there. */
extern void footprint_watch(Footprint *footprint);

extern void footprint_note_write(Footprint *footprint, Oid relid);

#endif
