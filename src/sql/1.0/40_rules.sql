
-- Showing, changing and trying out rules.

CREATE VIEW ddlgate.rules AS
SELECT id, process::text COLLATE "default" AS process,
       pg_catalog.split_part(definition, ' ', 1) AS kind, definition
FROM ddlgate.rule
ORDER BY id;
COMMENT ON VIEW ddlgate.rules IS 'the rules of every process: a row for each parameter and each DDL clause';

CREATE FUNCTION ddlgate.set_params(process text, params text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_set_params';
COMMENT ON FUNCTION ddlgate.set_params IS 'replace all rules of a process with those of a parameter text';

CREATE FUNCTION ddlgate.get_params(process text) RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_get_params';
COMMENT ON FUNCTION ddlgate.get_params IS 'the rules of a process, as text that set_params reads back';

CREATE FUNCTION ddlgate.add_rule(
    process text, action text, scope text DEFAULT 'all', optype text DEFAULT NULL,
    objtype text DEFAULT NULL, objname text DEFAULT NULL, instr text DEFAULT NULL,
    instrcomments text DEFAULT NULL) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_add_rule';
COMMENT ON FUNCTION ddlgate.add_rule IS 'add one INCLUDE or EXCLUDE clause, and return its id';

CREATE FUNCTION ddlgate.add_table(process text, pattern text) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_add_table';
COMMENT ON FUNCTION ddlgate.add_table IS 'add one TABLE line to an extract, and return its id';

CREATE FUNCTION ddlgate.add_map(process text, source text, target text) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_add_map';
COMMENT ON FUNCTION ddlgate.add_map IS 'add one MAP line to a replicat, and return its id';

CREATE FUNCTION ddlgate.add_param(process text, param text) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_add_param';
COMMENT ON FUNCTION ddlgate.add_param IS 'add any one parameter, and return its id, or NULL if it adds no rule';

CREATE FUNCTION ddlgate.drop_rule(id bigint) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_drop_rule';
COMMENT ON FUNCTION ddlgate.drop_rule IS 'remove one rule';

CREATE FUNCTION ddlgate.explain_ddl(process text, statement text, session_schema text DEFAULT NULL)
RETURNS TABLE (optype text, objtype text, objname text, scope text, included boolean, rule text,
               final_statement text)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'ddlgate_explain_ddl';
COMMENT ON FUNCTION ddlgate.explain_ddl IS 'what the rules of a process would do with a statement, which is not run';

REVOKE ALL ON FUNCTION ddlgate.set_params, ddlgate.get_params, ddlgate.add_rule, ddlgate.add_table,
    ddlgate.add_map, ddlgate.add_param, ddlgate.drop_rule, ddlgate.explain_ddl FROM PUBLIC;
