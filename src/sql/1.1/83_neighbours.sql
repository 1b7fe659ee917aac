
-- Beside other tools

CREATE TABLE ddlgate.added_member (relid oid PRIMARY KEY) USING heap WITH (user_catalog_table = true);
COMMENT ON TABLE ddlgate.added_member IS 'the tables and sequences that were added to extensions outside their scripts';

CREATE TABLE ddlgate.retired_jobs (jobs json);
ALTER TABLE ddlgate.retired_jobs REPLICA IDENTITY FULL, ENABLE ROW LEVEL SECURITY;
COMMENT ON TABLE ddlgate.retired_jobs IS 'pg_cron''s jobs as they were before a switchover made them inactive';

CREATE PROCEDURE ddlgate.adopt_subscription(
    subscription text, name text, extract_name text, params text = 'MAP *.*, TARGET *.*;')
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_adopt_subscription';
REVOKE ALL ON PROCEDURE ddlgate.adopt_subscription FROM PUBLIC;
COMMENT ON PROCEDURE ddlgate.adopt_subscription IS 'turn a subscription into a replicat at its position';

CREATE FUNCTION ddlgate.source_unlike_publications(extract_name text, publications text) RETURNS SETOF bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_unlike_publications';
GRANT EXECUTE ON FUNCTION ddlgate.source_unlike_publications TO PUBLIC;
COMMENT ON FUNCTION ddlgate.source_unlike_publications IS 'for a replicat: how an extract and publications differ in their rows';
