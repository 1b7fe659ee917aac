
-- On the source, for a load's definitions.  These too refuse a role without REPLICATION.

CREATE FUNCTION ddlgate.source_unwanted(extract_name text) RETURNS SETOF bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_unwanted';
COMMENT ON FUNCTION ddlgate.source_unwanted IS
    'for a replicat: pg_dump''s patterns for the relations of which the rules can pass no statement';

CREATE FUNCTION ddlgate.source_verify_sent(extract_name text, any_change boolean)
RETURNS SETOF bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_verify_sent';
COMMENT ON FUNCTION ddlgate.source_verify_sent IS
    'for a replicat: fail if DDL since the snapshot may show in a definition that was sent';

GRANT EXECUTE ON FUNCTION ddlgate.source_unwanted, ddlgate.source_verify_sent TO PUBLIC;
