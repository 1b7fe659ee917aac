-- saved_position.c overwrites the columns from system_id to source_drained in place, so their types
-- and order are those of its struct.

CREATE TABLE ddlgate.saved_position (
    name name PRIMARY KEY,
    system_id bigint NOT NULL DEFAULT 0,
    released pg_lsn NOT NULL DEFAULT '0/0',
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

