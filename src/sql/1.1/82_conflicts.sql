
-- Conflicts

CREATE TABLE ddlgate.row_version (
    key bigint NOT NULL,
    at timestamptz NOT NULL,
    node bigint NOT NULL,
    relid oid NOT NULL
) USING heap;
CREATE INDEX row_version_key ON ddlgate.row_version (relid, key);
ALTER TABLE ddlgate.row_version REPLICA IDENTITY FULL;  -- or a publication of all tables forbids expiry
COMMENT ON TABLE ddlgate.row_version IS 'the stamp of the latest change of each key under AUTOCDR, deleted ones too';

CREATE FUNCTION ddlgate.stamp_change() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_stamp_change';
COMMENT ON FUNCTION ddlgate.stamp_change IS 'internal: the trigger on tables under AUTOCDR';

CREATE TABLE ddlgate.recent_column (
    relid oid NOT NULL,
    name name NOT NULL,
    change "char" NOT NULL,  -- a ColumnChange
    detail text,  -- its former name, or an array of the value that earlier rows got
    at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON ddlgate.recent_column (relid);
ALTER TABLE ddlgate.recent_column REPLICA IDENTITY FULL;
COMMENT ON TABLE ddlgate.recent_column IS 'columns of two-way tables that the other end may not know by this name yet';

CREATE TABLE ddlgate.conflict (
    process name NOT NULL REFERENCES ddlgate.process ON DELETE CASCADE,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    table_name text NOT NULL,
    type text NOT NULL,
    resolution text NOT NULL,
    local_row jsonb,
    remote_row jsonb
);
COMMENT ON TABLE ddlgate.conflict IS 'the rows of ddlgate.conflicts';
ALTER TABLE ddlgate.conflict ENABLE ROW LEVEL SECURITY, REPLICA IDENTITY FULL;

CREATE VIEW ddlgate.conflicts WITH (security_barrier) AS
SELECT process::text COLLATE "default" AS process, at, table_name, type, resolution, local_row, remote_row
FROM ddlgate.conflict WHERE ddlgate.require_grant('ddlgate.conflicts'::text::regclass)
ORDER BY at;
COMMENT ON VIEW ddlgate.conflicts IS 'each change that met another end''s, and what came of it';

CREATE FUNCTION ddlgate.all_counters(
    process name, OUT operations bigint, OUT mapped bigint, OUT unmapped bigint, OUT other bigint,
    OUT excluded bigint, OUT errors bigint, OUT retried bigint, OUT discarded bigint,
    OUT ignored bigint, OUT inserts bigint, OUT updates bigint, OUT deletes bigint,
    OUT truncates bigint, OUT conflicts bigint)
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_process_counters';
COMMENT ON FUNCTION ddlgate.all_counters IS 'one process''s row of ddlgate.stats';

CREATE OR REPLACE VIEW ddlgate.stats AS
SELECT p.name::text COLLATE "default" AS process, c.*
FROM ddlgate.process p, ddlgate.all_counters(p.name) c;

REVOKE ALL ON FUNCTION ddlgate.stamp_change, ddlgate.all_counters FROM PUBLIC;

-- Whoever could read the views stats and status before still can.
DO $$
DECLARE
    added text;
    reader text;
BEGIN
    FOR added, reader IN
        SELECT new, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM (VALUES ('ddlgate.process_counters'::regproc, 'all_counters'),
                     ('ddlgate.replicat_status'::regproc, 'fault_changed_at')) successor (old, new)
        JOIN pg_proc ON oid = old, aclexplode(proacl)
    LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION ddlgate.%I TO %s', added, reader);
    END LOOP;
END
$$;
