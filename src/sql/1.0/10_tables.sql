
-- The library must be preloaded, and no ordinary role may own the schema: it could put functions
-- of its own beside those that superusers call.

CREATE FUNCTION ddlgate.require_preload() RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_require_preload';
SELECT ddlgate.require_preload();
DROP FUNCTION ddlgate.require_preload();

DO $$
BEGIN
    IF NOT (SELECT rolsuper FROM pg_catalog.pg_namespace JOIN pg_catalog.pg_roles r ON r.oid = nspowner
            WHERE nspname = 'ddlgate') THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'schema "ddlgate" belongs to a role that is not a superuser',
            HINT = 'Drop or rename that schema.';
    END IF;
END
$$;

GRANT USAGE ON SCHEMA ddlgate TO PUBLIC;

-- What processes are.  pg_dump saves these.

CREATE TABLE ddlgate.process (
    name name PRIMARY KEY CHECK (name ~ '^[a-z0-9_]{1,20}$'),
    kind "char" NOT NULL CHECK (kind IN ('e', 'r'))
) USING heap WITH (user_catalog_table = true);
COMMENT ON TABLE ddlgate.process IS 'extracts (e) and replicats (r)';

CREATE TABLE ddlgate.replicat (
    name name PRIMARY KEY,
    conninfo text NOT NULL,  -- with its passwords masked
    secret text,             -- the whole of it, encrypted, if it has any
    source_database name NOT NULL,
    extract_name name NOT NULL,
    slot_name name NOT NULL,
    run_as name,
    source_key text NOT NULL,
    pending_load text NOT NULL CHECK (pending_load IN ('none', 'schema', 'data', 'all')),
    stopped_at pg_lsn        -- its position while it is not running, for a copy to go on from
);
COMMENT ON TABLE ddlgate.replicat IS 'where each replicat reads from';

SELECT pg_catalog.pg_extension_config_dump('ddlgate.process', '');
SELECT pg_catalog.pg_extension_config_dump('ddlgate.replicat', '');

-- How they stand.  pg_dump leaves these out, so replicats come back stopped.

CREATE TABLE ddlgate.replicat_state (
    name name PRIMARY KEY,
    started boolean NOT NULL,
    error text,              -- why it abended
    failed_lsn pg_lsn,
    failed_statement integer
);
COMMENT ON TABLE ddlgate.replicat_state IS 'whether each replicat is started, stopped or abended';

CREATE TABLE ddlgate.replicat_skip (
    name name,
    commit_lsn pg_lsn,
    statement integer,       -- 0 for the whole transaction
    PRIMARY KEY (name, commit_lsn, statement)
);
COMMENT ON TABLE ddlgate.replicat_skip IS 'what skip_ddl and skip_transaction asked to leave out';

-- The first token is no row, so that installing sends nothing to a publication of all tables.

CREATE TABLE ddlgate.renewed_token (token text PRIMARY KEY);
COMMENT ON TABLE ddlgate.renewed_token IS 'the token of a database that was found to be a clone';

DO $$
BEGIN
    EXECUTE format('CREATE VIEW ddlgate.database_token AS '
                   'SELECT coalesce(max(token), %L) AS token FROM ddlgate.renewed_token',
                   right(gen_random_uuid()::text, 12));
END
$$;
COMMENT ON VIEW ddlgate.database_token IS 'tells this database from others, so that no change circles';

-- journal.c writes these two directly: it depends on their columns, and maintains no index.

CREATE TABLE ddlgate.history_entry (
    id bigint NOT NULL,
    at timestamptz NOT NULL,
    process text NOT NULL,
    outcome text NOT NULL,
    source_lsn pg_lsn,
    role text,
    optype text,
    objtype text,
    objname text,
    scope text,
    rule text,
    statement text,
    final_statement text,
    error text
) USING heap;
COMMENT ON TABLE ddlgate.history_entry IS 'the rows of ddlgate.history';

CREATE TABLE ddlgate.report_line (
    id bigint NOT NULL,
    at timestamptz NOT NULL,
    process text NOT NULL,
    message text NOT NULL
) USING heap;
COMMENT ON TABLE ddlgate.report_line IS 'the rows of ddlgate.report';
