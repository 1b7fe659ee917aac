/*
 * sequence_position.h
 *		Where a sequence stands.
 */
#ifndef DDLGATE_UTIL_SEQUENCE_POSITION_H
#define DDLGATE_UTIL_SEQUENCE_POSITION_H

#include "utils/relcache.h"

typedef struct SequencePosition
{
	int64 last_value;
	bool is_called;
} SequencePosition;

extern SequencePosition sequence_position(Relation sequence);

#endif
