
-- Parameter files, and what error rules discard

CREATE TABLE ddlgate.written_params (
    process name PRIMARY KEY REFERENCES ddlgate.process ON DELETE CASCADE,
    params text NOT NULL,
    rules_digest bytea NOT NULL  -- of the rules that it made
);
COMMENT ON TABLE ddlgate.written_params IS 'the text that last replaced each process''s rules, without passwords';
SELECT pg_catalog.pg_extension_config_dump('ddlgate.written_params', '');

CREATE FUNCTION ddlgate.get_written_params(process text) RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_get_written_params';
COMMENT ON FUNCTION ddlgate.get_written_params IS 'a process''s parameters as they were written, with comments and macros';

CREATE FUNCTION ddlgate.check_params(kind text, params text)
RETURNS TABLE (line integer, level text, message text, hint text)
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_check_params';
COMMENT ON FUNCTION ddlgate.check_params IS 'list every problem and ignored line of a parameter text';

CREATE TABLE ddlgate.made_table (relid oid PRIMARY KEY);
COMMENT ON TABLE ddlgate.made_table IS 'the tables that were made for further MAP lines';

CREATE TABLE ddlgate.discard (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process name NOT NULL REFERENCES ddlgate.process ON DELETE CASCADE,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    table_name text,
    operation text,
    old_row jsonb,
    new_row jsonb,
    error text,
    size integer NOT NULL,
    change bytea  -- as it came; see discards.c.  NULL if it cannot be applied
);
COMMENT ON TABLE ddlgate.discard IS 'the rows of ddlgate.discards';
ALTER TABLE ddlgate.discard ENABLE ROW LEVEL SECURITY;

CREATE VIEW ddlgate.discards WITH (security_barrier) AS
SELECT id, process::text COLLATE "default" AS process, at, table_name, operation, old_row, new_row, error
FROM ddlgate.discard WHERE ddlgate.require_grant('ddlgate.discards'::text::regclass)
ORDER BY id;
COMMENT ON VIEW ddlgate.discards IS 'the changes that were discarded or skipped';

CREATE FUNCTION ddlgate.reapply(id bigint) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_reapply';
COMMENT ON FUNCTION ddlgate.reapply IS 'apply a row of ddlgate.discards, and remove it';

REVOKE ALL ON FUNCTION ddlgate.get_written_params, ddlgate.check_params, ddlgate.reapply FROM PUBLIC;
