
-- This must come last: the library takes the extension to be whole once the view is there.

CREATE FUNCTION ddlgate.library_version() RETURNS text
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'ddlgate_library_version';
COMMENT ON FUNCTION ddlgate.library_version IS 'the version of the catalog that the library reads';
REVOKE ALL ON FUNCTION ddlgate.library_version FROM PUBLIC;
GRANT EXECUTE ON FUNCTION ddlgate.library_version TO pg_monitor;

CREATE VIEW ddlgate.version AS
SELECT ddlgate.library_version() AS library, extversion AS catalog
FROM pg_extension
WHERE extname = 'ddlgate';
COMMENT ON VIEW ddlgate.version IS 'the versions of the loaded library and of this catalog';
GRANT SELECT ON ddlgate.version TO pg_monitor;
