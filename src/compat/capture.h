#include "replication/message.h"

static inline void
compat_log_message(const char *prefix, const char *data, size_t length)
{
#if PG_VERSION_NUM >= 170000
	LogLogicalMessage(prefix, data, length, true, false);
#else
	LogLogicalMessage(prefix, data, length, true);
#endif
}
