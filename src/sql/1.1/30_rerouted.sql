
-- Hashes of enums and orders of text can differ between two databases.

CREATE TABLE ddlgate.rerouted_table (relation regclass PRIMARY KEY);
COMMENT ON TABLE ddlgate.rerouted_table IS
    'partitioned tables in which a replicat has put a row in another partition than the source did';
SELECT pg_catalog.pg_extension_config_dump('ddlgate.rerouted_table',
    'WHERE relation::pg_catalog.oid IN (SELECT oid FROM pg_catalog.pg_class)');
