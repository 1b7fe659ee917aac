/* Version differences. */

#include "replication/origin.h"
#include "replication/slot.h"

/* The setting that limits how many replication origins can hold a position. */
#if PG_VERSION_NUM >= 180000
#define ORIGIN_LIMIT_NAME "max_active_replication_origins"
#define ORIGIN_LIMIT max_active_replication_origins
#else
#define ORIGIN_LIMIT_NAME "max_replication_slots"
#define ORIGIN_LIMIT max_replication_slots
#endif
