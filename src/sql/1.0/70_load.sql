-- The initial load and reload_table, on the target

CREATE TABLE ddlgate.load_table (
    process name REFERENCES ddlgate.process ON DELETE CASCADE,
    table_name text,
    state text NOT NULL CHECK (state IN ('waiting', 'copying', 'copied', 'done')),
    rows_copied bigint NOT NULL,
    rows_estimated bigint,
    PRIMARY KEY (process, table_name)
) USING heap;
COMMENT ON TABLE ddlgate.load_table IS 'the rows of ddlgate.load_progress';

CREATE TABLE ddlgate.load_object (
    process name REFERENCES ddlgate.process ON DELETE CASCADE,
    id bigint GENERATED ALWAYS AS IDENTITY,
    classid oid NOT NULL,  -- 0 for the rows of a table that was there before
    objid oid NOT NULL,
    PRIMARY KEY (process, id)
);
COMMENT ON TABLE ddlgate.load_object IS 'what an unfinished load has committed, to be taken back';

CREATE TABLE ddlgate.reload_request (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process name NOT NULL REFERENCES ddlgate.process ON DELETE CASCADE,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    source_id oid NOT NULL
);
COMMENT ON TABLE ddlgate.reload_request IS 'the tables that reload_table has asked for';

CREATE FUNCTION ddlgate.reload_table(name text, table_name text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_reload_table';
COMMENT ON FUNCTION ddlgate.reload_table IS
    'have a replicat create (if missing) and copy afresh one source table';

CREATE FUNCTION ddlgate.load_uncommitted() RETURNS SETOF ddlgate.load_table
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_load_uncommitted';
COMMENT ON FUNCTION ddlgate.load_uncommitted IS 'what running loads have written of their progress';

CREATE VIEW ddlgate.load_progress AS
SELECT DISTINCT ON (1, 2)
       process::text COLLATE "default" AS process, table_name, state, rows_copied, rows_estimated
FROM (SELECT 1, * FROM ddlgate.load_uncommitted() WHERE state <> 'done'
      UNION ALL
      SELECT CASE state WHEN 'done' THEN 4 ELSE 2 END, * FROM ddlgate.load_table
      UNION ALL
      SELECT 3, process, format('%I.%I', schema_name, table_name), 'waiting', 0, NULL
      FROM ddlgate.reload_request) known (precedence)
ORDER BY 1, 2, precedence, rows_copied DESC, state = 'copied' DESC, state = 'copying' DESC;
COMMENT ON VIEW ddlgate.load_progress IS 'each table of the initial load or of reload_table';

REVOKE ALL ON FUNCTION ddlgate.reload_table, ddlgate.load_uncommitted FROM PUBLIC;
GRANT EXECUTE ON FUNCTION ddlgate.load_uncommitted TO pg_monitor;
GRANT SELECT ON ddlgate.load_progress TO pg_monitor;

