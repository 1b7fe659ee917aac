
-- Partial copies

CREATE FUNCTION ddlgate.convert_date(format text, VARIADIC formats_and_values text[]) RETURNS text
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ddlgate_convert_date';
COMMENT ON FUNCTION ddlgate.convert_date IS 'internal: what @DATE computes';

CREATE TABLE ddlgate.logging_request (
    extract_name name NOT NULL REFERENCES ddlgate.process ON DELETE CASCADE,
    slot_name name NOT NULL,
    schema_pattern text NOT NULL,
    table_pattern text NOT NULL,
    whole_rows boolean NOT NULL,
    PRIMARY KEY (slot_name, schema_pattern, table_pattern, whole_rows)
) USING heap;
COMMENT ON TABLE ddlgate.logging_request IS 'the tables of which replicats filter or compute rows';

CREATE TRIGGER rules_changed AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON ddlgate.logging_request
EXECUTE FUNCTION ddlgate.rules_changed();
ALTER TABLE ddlgate.logging_request ENABLE ALWAYS TRIGGER rules_changed;

CREATE TABLE ddlgate.former_name (
    extract_name name REFERENCES ddlgate.process ON DELETE CASCADE,
    name text,
    PRIMARY KEY (extract_name, name)
);
COMMENT ON TABLE ddlgate.former_name IS 'tables and columns that rules still name after a rename, as no mistake';

-- Like the other source_* functions, these refuse a role without REPLICATION.

CREATE FUNCTION ddlgate.source_log_for(extract_name text, slot_name text, requests text) RETURNS void
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_log_for';
COMMENT ON FUNCTION ddlgate.source_log_for IS 'for a replicat: log what its filters and expressions need';

CREATE FUNCTION ddlgate.source_scan(extract_name text, relid oid, first_block bigint, first_item integer)
RETURNS bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_scan';
COMMENT ON FUNCTION ddlgate.source_scan IS 'for a replicat: a table''s rows with their places';

GRANT EXECUTE ON FUNCTION ddlgate.convert_date, ddlgate.source_log_for, ddlgate.source_scan TO PUBLIC;
