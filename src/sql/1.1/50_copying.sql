-- Copying tables, on the target

CREATE INDEX load_object_mark ON ddlgate.load_object (process, classid, objid);
COMMENT ON TABLE ddlgate.reload_request IS 'the source tables whose rows have yet to be copied';
COMMENT ON TABLE ddlgate.load_object IS 'what an unfinished load or reload has made or marked';

ALTER TABLE ddlgate.load_table
    ADD bytes_copied bigint, ADD bytes_estimated bigint, ADD bytes_per_second bigint;

CREATE OR REPLACE VIEW ddlgate.load_progress AS
SELECT DISTINCT ON (1, 2)
       process::text COLLATE "default" AS process, table_name, state, rows_copied, rows_estimated,
       coalesce(bytes_copied, 0) AS bytes_copied, bytes_estimated, bytes_per_second,
       CASE WHEN state IN ('copied', 'done') THEN interval '0'
            ELSE make_interval(secs => greatest(bytes_estimated - bytes_copied, 0)
                                       / nullif(bytes_per_second, 0))
       END AS time_left
FROM (SELECT CASE state WHEN 'done' THEN 3 ELSE 1 END, * FROM ddlgate.load_table
      UNION ALL
      SELECT 2, process, format('%I.%I', schema_name, table_name), 'waiting', 0, NULL, 0, NULL, NULL
      FROM ddlgate.reload_request) known (precedence)
ORDER BY 1, 2, precedence;

-- On the source.  Like the other source_* functions, these refuse a role without REPLICATION.

CREATE FUNCTION ddlgate.source_read(
    extract_name text, relid oid, first_block bigint, first_item integer, end_block bigint)
RETURNS bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_read';
COMMENT ON FUNCTION ddlgate.source_read IS
    'for a replicat: some of a table''s rows, as they and the table were at the snapshot';

CREATE FUNCTION ddlgate.source_shun_indexes() RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_source_shun_indexes';
COMMENT ON FUNCTION ddlgate.source_shun_indexes IS
    'for a replicat: this transaction reads no user''s index, so no concurrent build need wait for it';

CREATE FUNCTION ddlgate.source_awaits(slot text, tables text) RETURNS boolean
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_awaits';
COMMENT ON FUNCTION ddlgate.source_awaits IS
    'for a replicat: whether the replicat that reads a slot of its own has yet to copy any of its tables';

GRANT EXECUTE ON FUNCTION ddlgate.source_read, ddlgate.source_shun_indexes, ddlgate.source_awaits TO PUBLIC;

