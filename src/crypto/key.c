/*
 * key.c
 *		The server's key: a 0600 file in the data directory, with one copy in shared memory.
 *
 * It cannot be in a table, which pg_read_all_data could read.  The file is made when the server
 * starts, so that every base backup has it.  A server in recovery never makes one: what it replays
 * was signed and encrypted with its primary's.
 *
 * The file is read once, so all processes agree whatever happens to it later.  If that fails the
 * server starts all the same, and whoever needs the key tries again.
 *
 * The key itself is never used.  Each purpose has one derived from it.
 */
#include "postgres.h"

#include <sys/stat.h>
#include <unistd.h>

#include "access/xlog.h"
#include "common/file_perm.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "crypto/key.h"
#include "crypto/key_file.h"

#define KEY_FILE "ddlgate.key"
#define KEY_FILE_HEADER "ddlgate key 1 " /* the format's version; the key follows in hex */
#define SHARED_NAME "ddlgate key"
#define STORAGE_BITS 256
#define FINGERPRINT_LENGTH 16

typedef struct SharedKey
{
	LWLock *lock;
	bool loaded;
	CipherKey key;
} SharedKey;

static SharedKey *shared;
static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static const char *
create_file(void)
{
	CipherKey key;

	if (!pg_strong_random(key.bytes, sizeof(key.bytes)))
		return "could not generate a random key for \"" KEY_FILE "\"";
	return key_file_write(
		KEY_FILE, psprintf(KEY_FILE_HEADER "%s\n", cipher_to_hex(key.bytes, sizeof(key.bytes))));
}

static const char *
parse_file(char *contents, CipherKey *key)
{
	uint8 *bytes = NULL;
	size_t length = 0;

	contents[strcspn(contents, "\r\n")] = '\0';
	if (strncmp(contents, KEY_FILE_HEADER, strlen(KEY_FILE_HEADER)) == 0)
		bytes = cipher_from_hex(contents + strlen(KEY_FILE_HEADER), &length);
	if (bytes == NULL || length != sizeof(key->bytes))
		return "key file \"" KEY_FILE "\" is damaged, or of a newer version of ddlgate";
	memcpy(key->bytes, bytes, length);
	return NULL;
}

static bool
is_missing(const char *path)
{
	return access(path, F_OK) != 0 && errno == ENOENT;
}

/* Tools that copy a data directory can widen its files' modes.  That must not stop a failover. */
static void
narrow_mode(void)
{
	struct stat status;

	if (stat(KEY_FILE, &status) == 0 &&
		(status.st_mode & (S_IRWXG | S_IRWXO) & ~pg_file_create_mode) &&
		chmod(KEY_FILE, PG_FILE_MODE_OWNER) == 0)
		ereport(LOG, errmsg("changed the permissions of key file \"%s\" to 0600", KEY_FILE));
}

static const char *
load(bool in_recovery)
{
	const char *problem = NULL;
	StringInfoData contents;

	if (!in_recovery && is_missing(KEY_FILE))
		problem = create_file();
	narrow_mode();
	if (problem == NULL)
		problem = key_file_read(KEY_FILE, pg_file_create_mode == PG_FILE_MODE_GROUP, &contents);
	if (problem == NULL)
		problem = parse_file(contents.data, &shared->key);
	shared->loaded = problem == NULL;
	return problem;
}

static void
report_problem(int level, const char *problem)
{
	ereport(level, errcode(ERRCODE_CONFIG_FILE_ERROR), errmsg("%s", problem),
			errhint("ddlgate keeps this file in the data directory. Mend it, or copy it from the "
					"primary or a backup; no restart is needed."));
}

static void
request_shared(void)
{
	if (next_request_hook)
		next_request_hook();
	RequestAddinShmemSpace(sizeof(SharedKey));
	RequestNamedLWLockTranche(SHARED_NAME, 1);
}

static void
start_shared(void)
{
	const char *problem;
	bool found;

	if (next_startup_hook)
		next_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	shared = ShmemInitStruct(SHARED_NAME, sizeof(SharedKey), &found);
	LWLockRelease(AddinShmemInitLock);
	if (found)
		return;

	/* No other process runs yet. */
	shared->lock = &GetNamedLWLockTranche(SHARED_NAME)->lock;
	problem = load(!is_missing(STANDBY_SIGNAL_FILE) || !is_missing(RECOVERY_SIGNAL_FILE));
	if (problem)
		report_problem(WARNING, problem);
}

void
key_init(void)
{
	next_request_hook = shmem_request_hook;
	shmem_request_hook = request_shared;
	next_startup_hook = shmem_startup_hook;
	shmem_startup_hook = start_shared;
}

const char *
key_problem(void)
{
	const char *problem = NULL;

	if (shared == NULL)
		return "ddlgate is not in shared_preload_libraries";
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	if (!shared->loaded)
		problem = load(RecoveryInProgress());
	LWLockRelease(shared->lock);
	return problem;
}

static CipherKey
key_for(const char *purpose)
{
	const char *problem = key_problem();

	if (problem)
		report_problem(ERROR, problem);

	/* Once loaded it never changes, so it is read without the lock. */
	return cipher_derive(shared->key.bytes, sizeof(shared->key.bytes), purpose);
}

void
key_sign(const char *data, size_t length, uint8 mac[KEY_MAC_LENGTH])
{
	static CipherKey key;
	static bool derived;

	if (!derived)
		key = key_for("signing");
	derived = true;
	cipher_mac(&key, data, length, mac);
}

char *
key_fingerprint(void)
{
	CipherKey key = key_for("fingerprint");

	return cipher_to_hex(key.bytes, FINGERPRINT_LENGTH);
}

void
key_for_transport(uint8 key[KEY_TRANSPORT_LENGTH])
{
	CipherKey derived = key_for("transport");

	memcpy(key, derived.bytes, KEY_TRANSPORT_LENGTH);
}

CipherKey
key_for_parameters(void)
{
	return key_for("parameters");
}

char *
key_encrypt(const char *secret)
{
	CipherKey key = key_for("storage");

	return cipher_encrypt(&key, STORAGE_BITS, secret);
}

char *
key_decrypt(const char *stored, const char *what)
{
	CipherKey key = key_for("storage");
	char *secret = cipher_decrypt(&key, STORAGE_BITS, stored);

	if (secret == NULL)
		ereport(ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR),
				errmsg("could not decrypt %s with key file \"%s\"", what, KEY_FILE),
				errdetail("It was stored on another server, or the file has been replaced."),
				errhint("Give it again, with ddlgate.alter_replicat() or ddlgate.add_credential(), "
						"or put the old file back and restart the server."));
	return secret;
}
