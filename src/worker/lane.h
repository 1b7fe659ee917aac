/*
 * lane.h
 *		What a replicat shares with the workers that apply in parallel, its lanes.
 */
#ifndef DDLGATE_WORKER_LANE_H
#define DDLGATE_WORKER_LANE_H

#include "storage/condition_variable.h"
#include "storage/dsm.h"
#include "storage/latch.h"
#include "storage/spin.h"

#include "apply/state/applier.h"

#define LANE_BYTES (512 * 1024)
#define LANE_TABLE_SLOTS 4096

/* A group is a sequence of these, each followed by its bytes. */
typedef enum LaneItem
{
	LANE_TABLE = 'T',	   /* a description */
	LANE_TRANSACTION = 'X' /* a batch that is a whole transaction */
} LaneItem;

typedef struct Lane
{
	uint64 group; /* the latest that it was given.  Groups count from 1, and go round the lanes */
	uint64 needs; /* the group that must have committed before it starts */
	uint64 begun; /* the group whose transaction is xid */
	TransactionId xid;
	int length;
	char bytes[LANE_BYTES];
} Lane;

typedef struct LaneBoard
{
	/* Set before any lane starts */
	Oid database;
	NameData replicat;
	NameData source_database;
	NameData source_identity;
	NameData synchronous_commit;
	int source_encoding;
	uint32 rules_hash;
	int leader;
	Latch *leader_latch;
	RepOriginId origin;
	ConditionVariable changed;

	slock_t lock; /* for all that follows, but written_by and the bytes of a lane that has work */
	int count;
	uint64 committed;
	Position position;	  /* as of that group */
	TimestampTz heard_at; /* the one part of it that only the replicat knows */
	TimestampTz commit_time;
	double microseconds_per_change;
	bool is_ending; /* a lane has failed, or the replicat is done with them */

	/* The last group to commit a write, by a hash of the table.  Only for the lane whose turn it is
	 */
	uint64 written_by[LANE_TABLE_SLOTS];
	Lane lanes[FLEXIBLE_ARRAY_MEMBER];
} LaneBoard;

extern uint32 lane_rules_hash(const RuleSet *rules);

/* The life of a lane's worker, once it is connected. */
extern void lane_run(dsm_segment *segment, int number);

#endif
