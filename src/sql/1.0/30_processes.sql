
-- Managing extracts and replicats

CREATE FUNCTION ddlgate.add_extract(name text, params text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_add_extract';
COMMENT ON FUNCTION ddlgate.add_extract IS 'start capturing this database''s changes';

CREATE FUNCTION ddlgate.drop_extract(name text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_drop_extract';
COMMENT ON FUNCTION ddlgate.drop_extract IS 'stop capturing, unless a slot reads the extract';

CREATE FUNCTION ddlgate.add_replicat(
    name text, conninfo text, extract_name text, params text = 'MAP *.*, TARGET *.*;',
    initial_load text = 'all', start boolean = true, run_as text = NULL) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_add_replicat';
COMMENT ON FUNCTION ddlgate.add_replicat IS 'make this database follow an extract of another';

CREATE FUNCTION ddlgate.alter_replicat(name text, conninfo text = NULL, run_as text = NULL)
RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_alter_replicat';
COMMENT ON FUNCTION ddlgate.alter_replicat IS 'change what is given, keeping the position';

CREATE FUNCTION ddlgate.start_replicat(name text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_start_replicat';
COMMENT ON FUNCTION ddlgate.start_replicat IS 'go on from where a replicat stopped or abended';

CREATE FUNCTION ddlgate.stop_replicat(name text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_stop_replicat';
COMMENT ON FUNCTION ddlgate.stop_replicat IS 'apply nothing more once this call commits';

CREATE FUNCTION ddlgate.drop_replicat(name text, force boolean = false) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_drop_replicat';
COMMENT ON FUNCTION ddlgate.drop_replicat IS
    'remove a replicat with its slot and origin; force is for a source that is gone';

CREATE FUNCTION ddlgate.skip_ddl(name text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_skip_ddl';
COMMENT ON FUNCTION ddlgate.skip_ddl IS 'restart an abended replicat past the failed statement';

CREATE FUNCTION ddlgate.skip_transaction(name text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_skip_transaction';
COMMENT ON FUNCTION ddlgate.skip_transaction IS
    'restart an abended replicat past the failed transaction';

CREATE PROCEDURE ddlgate.wait_for_sync(name text, timeout interval = '60 s')
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_wait_for_sync';
COMMENT ON PROCEDURE ddlgate.wait_for_sync IS
    'wait until all that the source has committed is applied';

CREATE FUNCTION ddlgate.check_setup(OUT item text, OUT ok boolean, OUT hint text)
RETURNS SETOF record
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_check_setup';
COMMENT ON FUNCTION ddlgate.check_setup IS 'what stands in the way of replication, and how to mend it';

CREATE FUNCTION ddlgate.review_identities() RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_review_identities';
GRANT EXECUTE ON FUNCTION ddlgate.review_identities TO PUBLIC;
COMMENT ON FUNCTION ddlgate.review_identities IS
    'internal, for roles with REPLICATION: gives a replica identity to tables that add_extract could not see';

REVOKE ALL ON ROUTINE
    ddlgate.add_extract, ddlgate.drop_extract, ddlgate.add_replicat, ddlgate.alter_replicat,
    ddlgate.start_replicat, ddlgate.stop_replicat, ddlgate.drop_replicat, ddlgate.skip_ddl,
    ddlgate.skip_transaction, ddlgate.wait_for_sync, ddlgate.check_setup
FROM PUBLIC;
