ALTER TABLE ddlgate.replicat_state ADD changed_at timestamptz NOT NULL DEFAULT now();

CREATE FUNCTION ddlgate.fault_changed_at(process name) RETURNS timestamptz
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_fault_changed_at';
REVOKE ALL ON FUNCTION ddlgate.fault_changed_at FROM PUBLIC;
COMMENT ON FUNCTION ddlgate.fault_changed_at IS 'internal: when a replicat last began or ceased to retry';

-- Unlike that of version 1.0, it shows a fence, advises a resync, and has three more columns.
CREATE OR REPLACE VIEW ddlgate.status AS
SELECT p.name::text COLLATE "default" AS name,
       'extract' AS kind,
       CASE WHEN s.wal_status = 'lost' THEN 'abended'
            WHEN p.name IN (SELECT extract_name FROM ddlgate.fence) THEN 'fenced' ELSE 'running' END AS state,
       s.active_pid AS pid,
       s.confirmed_flush_lsn AS applied_lsn,
       (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END
        - s.confirmed_flush_lsn)::bigint AS lag_bytes,
       CASE WHEN s.wal_status <> 'lost' THEN ddlgate.slot_lag(s.confirmed_flush_lsn) END AS lag,
       CASE WHEN s.wal_status = 'lost'
            THEN format('slot "%s" was invalidated: CALL ddlgate.resync() on its target',
                        s.slot_name::text COLLATE "default")
       END AS last_error,
       s.slot_name::text COLLATE "default" AS slot_name,
       NULL::text AS source,
       NULL::integer[] AS blocked_by,
       NULL::timestamptz AS state_since,
       NULL::timestamptz AS last_commit_at,
       s.active AS has_reader
FROM ddlgate.process p
LEFT JOIN pg_replication_slots s ON p.name = ddlgate.slot_extract(s.slot_name, s.datoid)
WHERE p.kind = 'e'
UNION ALL
SELECT r.name, 'replicat', r.state, r.pid, r.applied_lsn, r.lag_bytes, r.lag,
       coalesce(r.last_error,
                'waiting for a lock held by process ' || array_to_string(b.pids, ', ')),
       r.slot_name, r.source, b.pids,
       greatest(s.changed_at, CASE WHEN s.started THEN ddlgate.fault_changed_at(s.name) END),
       CASE WHEN p.committing_lsn > p.applied_lsn AND p.committing_end <= r.applied_lsn THEN p.committing_time
            WHEN p.applied_lsn > '0/0' THEN p.applied_time END,
       NULL
FROM ddlgate.replicat_status() r
LEFT JOIN ddlgate.replicat_state s ON s.name = r.name
LEFT JOIN ddlgate.saved_position p ON p.name = r.name,
     LATERAL (SELECT r.pid || ARRAY(
         SELECT pid FROM pg_stat_activity
         WHERE (datname, backend_type, application_name) =
               (current_database(), 'ddlgate apply worker', 'ddlgate apply worker ' || r.name))) own (pids),
     LATERAL (SELECT array_agg(DISTINCT blocker)
              FROM unnest(own.pids) worker, unnest(pg_blocking_pids(worker)) blocker
              WHERE blocker <> ALL (own.pids)) b (pids);

CREATE FUNCTION ddlgate.table_counters(
    OUT process text, OUT relid oid, OUT inserts bigint, OUT updates bigint, OUT deletes bigint,
    OUT truncates bigint, OUT conflicts bigint)
RETURNS SETOF record
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_table_counters';
COMMENT ON FUNCTION ddlgate.table_counters IS 'the rows of ddlgate.table_stats';

CREATE VIEW ddlgate.table_stats AS
SELECT process, format('%I.%I', nspname, relname) COLLATE "default" AS table_name,
       inserts, updates, deletes, truncates, conflicts
FROM ddlgate.table_counters() JOIN pg_class c ON c.oid = relid JOIN pg_namespace n ON n.oid = relnamespace;
COMMENT ON VIEW ddlgate.table_stats IS 'each replicat''s counts for each table, since the server started';

REVOKE ALL ON FUNCTION ddlgate.table_counters FROM PUBLIC;
GRANT EXECUTE ON FUNCTION ddlgate.table_counters, ddlgate.check_setup TO pg_monitor;
GRANT SELECT ON ddlgate.table_stats TO pg_monitor;
