
-- Comparing, on the source.  Like the other source_* functions, these refuse a role without REPLICATION.

CREATE FUNCTION ddlgate.source_listing(extract_name text, unlogged boolean) RETURNS SETOF bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_listing';
COMMENT ON FUNCTION ddlgate.source_listing IS 'for a replicat: the captured tables, as they were at the snapshot';

CREATE FUNCTION ddlgate.source_digest(
    extract_name text, relid oid, request bytea, first_block bigint, first_item integer)
RETURNS bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_digest';
COMMENT ON FUNCTION ddlgate.source_digest IS 'for a replicat: hashes of a table''s rows';

CREATE FUNCTION ddlgate.source_fetch(extract_name text, relid oid, places bytea) RETURNS bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_fetch';
COMMENT ON FUNCTION ddlgate.source_fetch IS 'for a replicat: the rows whose hashes differed';

CREATE FUNCTION ddlgate.source_definitions(extract_name text, catalog oid, objects bytea) RETURNS SETOF bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_definitions';
COMMENT ON FUNCTION ddlgate.source_definitions IS 'for a replicat: objects as statements, as they were at the snapshot';

GRANT EXECUTE ON FUNCTION
    ddlgate.source_listing, ddlgate.source_digest, ddlgate.source_fetch, ddlgate.source_definitions
TO PUBLIC;

-- On the target

CREATE TABLE ddlgate.difference (
    process name REFERENCES ddlgate.process ON DELETE CASCADE,
    number integer,
    kind text NOT NULL,
    object text,
    key text,
    detail text,
    repaired boolean NOT NULL,
    PRIMARY KEY (process, number)
);
COMMENT ON TABLE ddlgate.difference IS 'the rows of ddlgate.differences';

-- It holds values of rows, which row security may hide even from pg_read_all_data.
ALTER TABLE ddlgate.difference ENABLE ROW LEVEL SECURITY;

CREATE FUNCTION ddlgate.require_grant(view regclass) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class, aclexplode(relacl) WHERE oid = view AND privilege_type = 'SELECT'
                                                              AND (grantee = 0 OR pg_has_role(grantee, 'USAGE'))) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied for view %s', view),
            HINT = 'It shows values of rows, so it needs a grant of its own.';
    END IF;
    RETURN true;
END
$$;
COMMENT ON FUNCTION ddlgate.require_grant IS 'internal: refuses a role that may read a view only because it may read all';
GRANT EXECUTE ON FUNCTION ddlgate.require_grant TO PUBLIC;

CREATE VIEW ddlgate.differences WITH (security_barrier) AS
SELECT process::text COLLATE "default" AS process, kind, object, key, detail, repaired
FROM ddlgate.difference WHERE ddlgate.require_grant('ddlgate.differences'::text::regclass)
ORDER BY 1, number;
COMMENT ON VIEW ddlgate.differences IS 'what the last verify or resync of each replicat found';

CREATE FUNCTION ddlgate.verify_state(
    process name, OUT pid integer, OUT phase text, OUT table_name text, OUT tables_done integer,
    OUT tables_total integer, OUT rows_compared bigint)
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_verify_state';
COMMENT ON FUNCTION ddlgate.verify_state IS 'one replicat''s row of ddlgate.verify_progress';

CREATE VIEW ddlgate.verify_progress AS
SELECT p.name::text COLLATE "default" AS process, v.*
FROM ddlgate.process p, ddlgate.verify_state(p.name) v WHERE v.pid IS NOT NULL;
COMMENT ON VIEW ddlgate.verify_progress IS 'each verify or resync that is running';

CREATE PROCEDURE ddlgate.verify(
    name text, tables text[] = NULL, repair boolean = false, INOUT differences bigint = NULL)
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_verify';
COMMENT ON PROCEDURE ddlgate.verify IS 'compare this database with a replicat''s source, and repair it if asked to';

CREATE PROCEDURE ddlgate.resync(name text, conninfo text = NULL, INOUT differences bigint = NULL)
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_resync';
COMMENT ON PROCEDURE ddlgate.resync IS 'give a replicat that has lost its position a new slot, and repair the target';

REVOKE ALL ON ROUTINE ddlgate.verify_state, ddlgate.verify, ddlgate.resync FROM PUBLIC;
GRANT EXECUTE ON FUNCTION ddlgate.verify_state TO pg_monitor;
GRANT SELECT ON ddlgate.verify_progress TO pg_monitor;
