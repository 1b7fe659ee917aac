
-- What a replicat calls on its source.  Both check for the REPLICATION attribute themselves.

CREATE FUNCTION ddlgate.greet_replicat(
    extract_name text,
    OUT stream_version integer,
    OUT encoding integer,
    OUT database_identity text,
    OUT server_identity text,
    OUT key_fingerprint text,
    OUT transport_key text)
STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_greet_replicat';
GRANT EXECUTE ON FUNCTION ddlgate.greet_replicat TO PUBLIC;
COMMENT ON FUNCTION ddlgate.greet_replicat IS
    'internal, for roles with REPLICATION: checks that an extract can be read, and describes this database';

CREATE FUNCTION ddlgate.sync_point() RETURNS pg_lsn
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_sync_point';
GRANT EXECUTE ON FUNCTION ddlgate.sync_point TO PUBLIC;
COMMENT ON FUNCTION ddlgate.sync_point IS
    'internal, for roles with REPLICATION: a flushed WAL position after every commit so far';

CREATE FUNCTION ddlgate.read_batch(batch bytea)
RETURNS TABLE (kind text, relation oid, detail text)
STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_read_batch';
REVOKE ALL ON FUNCTION ddlgate.read_batch FROM PUBLIC;
COMMENT ON FUNCTION ddlgate.read_batch IS
    'lists the messages in one row of pg_logical_slot_peek_binary_changes() on a ddlgate slot';
