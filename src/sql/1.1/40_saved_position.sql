-- saved_position.c overwrites the columns from system_id to source_drained in place, so their types
-- and order are those of its struct.

CREATE TABLE ddlgate.saved_position (
    name name PRIMARY KEY,
    system_id bigint NOT NULL DEFAULT 0,
    released pg_lsn NOT NULL DEFAULT '0/0',
    heard_at timestamptz NOT NULL DEFAULT 'epoch',
    applied_lsn pg_lsn NOT NULL DEFAULT '0/0',
    applied_end pg_lsn NOT NULL DEFAULT '0/0',
    applied_time timestamptz NOT NULL DEFAULT 'epoch',
    applied_xid bigint NOT NULL DEFAULT 0,
    committing_lsn pg_lsn NOT NULL DEFAULT '0/0',
    committing_end pg_lsn NOT NULL DEFAULT '0/0',
    committing_time timestamptz NOT NULL DEFAULT 'epoch',
    committing_xid bigint NOT NULL DEFAULT 0,
    seen_lsn pg_lsn NOT NULL DEFAULT '0/0',
    seen_end pg_lsn NOT NULL DEFAULT '0/0',
    seen_time timestamptz NOT NULL DEFAULT 'epoch',
    seen_xid bigint NOT NULL DEFAULT 0,
    failed_lsn pg_lsn NOT NULL DEFAULT '0/0',
    failed_end pg_lsn NOT NULL DEFAULT '0/0',
    failed_time timestamptz NOT NULL DEFAULT 'epoch',
    failed_xid bigint NOT NULL DEFAULT 0,
    source_was_standby boolean NOT NULL DEFAULT false,
    source_drained boolean NOT NULL DEFAULT false,
    timelines text NOT NULL
) USING heap;
COMMENT ON TABLE ddlgate.saved_position IS
    'which history of its source each replicat has followed, and how far';
SELECT pg_catalog.pg_extension_config_dump('ddlgate.saved_position', '');

-- What a replicat asks its source.  The functions check for the REPLICATION attribute themselves.
-- signing_keys.c writes the table directly, and maintains no index.

CREATE TABLE ddlgate.signing_key (
    server_started timestamptz NOT NULL,
    first_lsn pg_lsn NOT NULL,
    fingerprint text NOT NULL
) USING heap;
ALTER TABLE ddlgate.signing_key REPLICA IDENTITY FULL;
COMMENT ON TABLE ddlgate.signing_key IS 'the key of each run of the server that has captured a statement';

CREATE FUNCTION ddlgate.signed_otherwise(since pg_lsn) RETURNS pg_lsn
STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_signed_otherwise';
GRANT EXECUTE ON FUNCTION ddlgate.signed_otherwise TO PUBLIC;
COMMENT ON FUNCTION ddlgate.signed_otherwise IS
    'internal, for roles with REPLICATION: where a statement was first captured under another key';

CREATE FUNCTION ddlgate.wal_lacks_commit(lsn pg_lsn, microseconds bigint) RETURNS boolean
STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_wal_lacks_commit';
GRANT EXECUTE ON FUNCTION ddlgate.wal_lacks_commit TO PUBLIC;
COMMENT ON FUNCTION ddlgate.wal_lacks_commit IS
    'internal, for roles with REPLICATION: whether WAL has something else than that commit there';

CREATE FUNCTION ddlgate.wal_has_later_commit(start_lsn pg_lsn, end_lsn pg_lsn, microseconds bigint)
RETURNS boolean
STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_wal_has_later_commit';
GRANT EXECUTE ON FUNCTION ddlgate.wal_has_later_commit TO PUBLIC;
COMMENT ON FUNCTION ddlgate.wal_has_later_commit IS
    'internal, for roles with REPLICATION: whether that WAL has a commit that was made after that time';

