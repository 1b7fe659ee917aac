
-- Rules at rest.  rule_store.c reads this table directly, and depends on its columns.

CREATE TABLE ddlgate.rule (
    id bigserial PRIMARY KEY CHECK (id > 0),  -- a process's rules are read in this order
    process name NOT NULL,
    definition text NOT NULL
) USING heap WITH (user_catalog_table = true);
ALTER TABLE ddlgate.rule ALTER definition SET STORAGE MAIN;
COMMENT ON TABLE ddlgate.rule IS 'the rows of ddlgate.rules';

SELECT pg_catalog.pg_extension_config_dump('ddlgate.rule', '');
SELECT pg_catalog.pg_extension_config_dump('ddlgate.rule_id_seq', '');

CREATE FUNCTION ddlgate.rules_changed() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_rules_changed';
REVOKE ALL ON FUNCTION ddlgate.rules_changed FROM PUBLIC;
COMMENT ON FUNCTION ddlgate.rules_changed IS 'trigger that has every connection read the rules afresh';

CREATE TRIGGER rules_changed AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON ddlgate.rule
EXECUTE FUNCTION ddlgate.rules_changed();
ALTER TABLE ddlgate.rule ENABLE ALWAYS TRIGGER rules_changed;

CREATE TRIGGER rules_changed AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON ddlgate.process
EXECUTE FUNCTION ddlgate.rules_changed();
ALTER TABLE ddlgate.process ENABLE ALWAYS TRIGGER rules_changed;
