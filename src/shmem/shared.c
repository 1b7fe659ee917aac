/*
 * shared.c
 *		ddlgate's shared memory.
 *
 * Processes are few, so they are kept in one array under one lock.  Nothing here is needed for
 * correctness after a restart: the catalog says what should run, and the origins say from where.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "shmem/shared.h"
#include "shmem/shared_internal.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#define SHARED_NAME "ddlgate"

Shared *shared = NULL;

static int max_processes = 256;
static shmem_request_hook_type previous_request_hook;
static shmem_startup_hook_type previous_startup_hook;

static Size
shared_size(void)
{
	return add_size(offsetof(Shared, processes), mul_size(max_processes, sizeof(SharedProcess)));
}

static void
request_shared(void)
{
	if (previous_request_hook)
		previous_request_hook();
	RequestAddinShmemSpace(shared_size());
	RequestNamedLWLockTranche(SHARED_NAME, 1);
}

static void
attach_shared(void)
{
	bool found;

	if (previous_startup_hook)
		previous_startup_hook();

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	shared = ShmemInitStruct(SHARED_NAME, shared_size(), &found);
	if (!found)
	{
		memset(shared, 0, shared_size());
		shared->lock = &GetNamedLWLockTranche(SHARED_NAME)->lock;
		ConditionVariableInit(&shared->changed);
		random_hex(shared->server_identity, IDENTITY_BYTES);
		pg_atomic_init_u64(&shared->last_journal_id, 0);
		pg_atomic_init_u64(&shared->latest_stamp, 0);
		pg_atomic_init_u64(&shared->stampings[false], 0);
		pg_atomic_init_u64(&shared->stampings[true], 0);
	}
	LWLockRelease(AddinShmemInitLock);
}

void
shared_init(void)
{
	DefineCustomIntVariable(
		"ddlgate.max_processes", "Most extracts and replicats in all of this server's databases.",
		NULL, &max_processes, max_processes, 1, 65535, PGC_POSTMASTER, 0, NULL, NULL, NULL);

	previous_request_hook = shmem_request_hook;
	shmem_request_hook = request_shared;
	previous_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_shared;
}

char *
shared_preload_hint(void)
{
	const char *others = superuser() ? shared_preload_libraries_string : "";

	return psprintf(
		"Set shared_preload_libraries = '%s%sddlgate' in postgresql.conf and restart the server.",
		others, others[0] ? ", " : "");
}

bool
shared_is_preloaded(void)
{
	return shared != NULL;
}

void
shared_require(void)
{
	if (shared == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("ddlgate is not loaded by shared_preload_libraries"),
				errhint("%s", shared_preload_hint()));
}

char *
server_identity(void)
{
	shared_require();
	return pstrdup(shared->server_identity);
}

/* Ids keep up with the clock, so they go on rising after a restart or a failover. */
uint64
shared_reserve_ids(int count)
{
	uint64 now = GetCurrentTimestamp();
	uint64 last;

	shared_require();
	last = pg_atomic_read_u64(&shared->last_journal_id);
	while (!pg_atomic_compare_exchange_u64(&shared->last_journal_id, &last,
										   Max(last + 1, now) + count - 1))
		;
	return Max(last + 1, now);
}

SharedProcess *
shared_find(Oid database, const char *name)
{
	Assert(LWLockHeldByMe(shared->lock));
	for (SharedProcess *entry = shared->processes; entry < shared_end(); entry++)
	{
		if (entry->database == database && strcmp(NameStr(entry->name), name) == 0)
			return entry;
	}
	return NULL;
}

static SharedProcess *
find_free_entry(void)
{
	Assert(LWLockHeldByMe(shared->lock));
	for (SharedProcess *entry = shared->processes; entry < shared_end(); entry++)
	{
		if (!OidIsValid(entry->database) && entry->pid == 0)
			return entry;
	}
	return shared->used < max_processes ? &shared->processes[shared->used] : NULL;
}

SharedProcess *
shared_enter(Oid database, const char *name)
{
	SharedProcess *entry = shared_find(database, name);

	Assert(LWLockHeldByMeInMode(shared->lock, LW_EXCLUSIVE));
	if (entry != NULL)
		return entry;
	entry = find_free_entry();
	if (entry == NULL)
		return NULL;

	memset(entry, 0, sizeof(SharedProcess));
	entry->database = database;
	namestrcpy(&entry->name, name);
	if (entry == &shared->processes[shared->used])
		shared->used++;
	return entry;
}

void
shared_set_text(char field[SHARED_TEXT_SIZE], const char *text)
{
	int length = text ? pg_mbcliplen(text, (int) strlen(text), SHARED_TEXT_SIZE - 1) : 0;

	Assert(LWLockHeldByMeInMode(shared->lock, LW_EXCLUSIVE));
	strlcpy(field, text ? text : "", length + 1);
}

SharedProcess
shared_copy(const char *name)
{
	SharedProcess copy = {0};
	const SharedProcess *entry;

	LWLockAcquire(shared->lock, LW_SHARED);
	entry = shared_find(MyDatabaseId, name);
	if (entry != NULL)
		copy = *entry;
	LWLockRelease(shared->lock);
	return copy;
}

List *
shared_copies(Oid database)
{
	List *copies = NIL;

	LWLockAcquire(shared->lock, LW_SHARED);
	for (SharedProcess *entry = shared->processes; entry < shared_end(); entry++)
	{
		if (entry->database == database)
			copies = lappend(copies, memcpy(palloc(sizeof(*entry)), entry, sizeof(*entry)));
	}
	LWLockRelease(shared->lock);
	return copies;
}

void
shared_add(const char *name)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	shared_enter(MyDatabaseId, name);
	LWLockRelease(shared->lock);
}

bool
shared_has_room(void)
{
	bool has_room;

	LWLockAcquire(shared->lock, LW_SHARED);
	has_room = find_free_entry() != NULL;
	LWLockRelease(shared->lock);
	return has_room;
}

void
shared_forget(Oid database, const char *name)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	for (SharedProcess *entry = shared->processes; entry < shared_end(); entry++)
	{
		if (entry->database == database &&
			(name == NULL || strcmp(NameStr(entry->name), name) == 0))
		{
			entry->database = InvalidOid;
			entry->wanted = false;
		}
	}
	LWLockRelease(shared->lock);
	shared_announce();
}

void
shared_announce(void)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	shared->change_count++;
	if (shared->launcher != NULL)
		SetLatch(shared->launcher);
	LWLockRelease(shared->lock);
	ConditionVariableBroadcast(&shared->changed);
}

uint64
shared_change_count(void)
{
	uint64 count;

	LWLockAcquire(shared->lock, LW_SHARED);
	count = shared->change_count;
	LWLockRelease(shared->lock);
	return count;
}

void
shared_wait(uint64 count, long timeout_ms)
{
	ConditionVariablePrepareToSleep(&shared->changed);
	if (shared_change_count() == count)
		ConditionVariableTimedSleep(&shared->changed, timeout_ms, PG_WAIT_EXTENSION);
	ConditionVariableCancelSleep();
}

void
random_hex(char *out, size_t bytes)
{
	char random[IDENTITY_BYTES];

	if (bytes > sizeof(random) || !pg_strong_random(random, bytes))
		elog(ERROR, "could not generate %zu random bytes", bytes);
	out[hex_encode(random, bytes, out)] = '\0';
}

TimestampTz
shared_raise_clock(TimestampTz time)
{
	uint64 latest = pg_atomic_fetch_add_u64(&shared->latest_stamp, 0);

	while (latest < (uint64) time &&
		   !pg_atomic_compare_exchange_u64(&shared->latest_stamp, &latest, (uint64) time))
		continue;
	return Max((TimestampTz) latest, time);
}

uint64
shared_count_stampings(bool begun, int more)
{
	return pg_atomic_add_fetch_u64(&shared->stampings[begun], more);
}
