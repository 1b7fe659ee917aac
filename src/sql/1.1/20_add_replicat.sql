ALTER TABLE ddlgate.replicat ADD load_jobs integer;

DROP FUNCTION ddlgate.add_replicat;
CREATE FUNCTION ddlgate.add_replicat(
    name text, conninfo text, extract_name text, params text = 'MAP *.*, TARGET *.*;',
    initial_load text = 'all', start boolean = true, run_as text = NULL, slot_name text = NULL,
    load_jobs integer = NULL, after_lsn pg_lsn = NULL)
RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_add_replicat';
REVOKE ALL ON FUNCTION ddlgate.add_replicat FROM PUBLIC;
COMMENT ON FUNCTION ddlgate.add_replicat IS 'make this database follow an extract of another';

