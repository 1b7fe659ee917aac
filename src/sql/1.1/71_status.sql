-- Unlike that of version 1.0, it shows a fence, and advises a resync.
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
       NULL::integer[] AS blocked_by
FROM ddlgate.process p
LEFT JOIN pg_replication_slots s ON p.name = ddlgate.slot_extract(s.slot_name, s.datoid)
WHERE p.kind = 'e'
UNION ALL
SELECT r.name, 'replicat', r.state, r.pid, r.applied_lsn, r.lag_bytes, r.lag,
       coalesce(r.last_error,
                'waiting for a lock held by process ' || array_to_string(b.pids, ', ')),
       r.slot_name, r.source, b.pids
FROM ddlgate.replicat_status() r,
     LATERAL (SELECT nullif(pg_blocking_pids(r.pid), '{}')) b (pids);
