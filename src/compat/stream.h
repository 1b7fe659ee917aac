/* Version differences in logical decoding and replication origins. */
#include "replication/origin.h"
#include "replication/reorderbuffer.h"
#include "replication/snapbuild.h"

#if PG_VERSION_NUM >= 160000
#define compat_origin_session_setup(origin) replorigin_session_setup(origin, 0)
#define compat_latest_decoding_snapshot(builder) SnapBuildGetOrBuildSnapshot(builder)
#else
#define compat_origin_session_setup(origin) replorigin_session_setup(origin)
#define compat_latest_decoding_snapshot(builder)                                                   \
	SnapBuildGetOrBuildSnapshot(builder, InvalidTransactionId)
#endif

#if PG_VERSION_NUM >= 170000
#define compat_decoded_tuple(decoded) (decoded)
#else
#define compat_decoded_tuple(decoded) ((decoded) ? &(decoded)->tuple : NULL)
#endif
