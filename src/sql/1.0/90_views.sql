
-- Seeing what goes on

CREATE FUNCTION ddlgate.replicat_status(
    OUT name text, OUT state text, OUT pid integer, OUT applied_lsn pg_lsn, OUT lag_bytes bigint,
    OUT lag interval, OUT last_error text, OUT slot_name text, OUT source text)
RETURNS SETOF record ROWS 5
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_replicat_status';
COMMENT ON FUNCTION ddlgate.replicat_status IS 'the replicats'' rows of ddlgate.status';

CREATE FUNCTION ddlgate.slot_extract(slot_name name, database oid) RETURNS text
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'ddlgate_slot_extract';
COMMENT ON FUNCTION ddlgate.slot_extract IS 'the extract of this database that a slot reads, if any';

CREATE FUNCTION ddlgate.slot_lag(confirmed pg_lsn) RETURNS interval
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_slot_lag';
COMMENT ON FUNCTION ddlgate.slot_lag IS 'the age of this database''s first commit after a position';

CREATE VIEW ddlgate.status AS
SELECT p.name::text COLLATE "default" AS name,
       'extract' AS kind,
       CASE WHEN s.wal_status = 'lost' THEN 'abended' ELSE 'running' END AS state,
       s.active_pid AS pid,
       s.confirmed_flush_lsn AS applied_lsn,
       (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END
        - s.confirmed_flush_lsn)::bigint AS lag_bytes,
       CASE WHEN s.wal_status <> 'lost' THEN ddlgate.slot_lag(s.confirmed_flush_lsn) END AS lag,
       CASE WHEN s.wal_status = 'lost'
            THEN format('slot "%s" was invalidated: its replicat must be dropped and added again',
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
COMMENT ON VIEW ddlgate.status IS 'each replicat, and each extract once for each slot that reads it';

CREATE FUNCTION ddlgate.process_counters(
    process name, OUT operations bigint, OUT mapped bigint, OUT unmapped bigint, OUT other bigint,
    OUT excluded bigint, OUT errors bigint, OUT retried bigint, OUT discarded bigint,
    OUT ignored bigint, OUT inserts bigint, OUT updates bigint, OUT deletes bigint,
    OUT truncates bigint)
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_process_counters';
COMMENT ON FUNCTION ddlgate.process_counters IS 'one process''s row of ddlgate.stats';

CREATE VIEW ddlgate.stats AS
SELECT p.name::text COLLATE "default" AS process, c.*
FROM ddlgate.process p, ddlgate.process_counters(p.name) c;
COMMENT ON VIEW ddlgate.stats IS 'each process''s counts since the server started';

CREATE VIEW ddlgate.history AS
SELECT id, process, at, source_lsn, role, optype, objtype, objname, scope, outcome, rule,
       statement, final_statement, error
FROM ddlgate.history_entry
ORDER BY id;
COMMENT ON VIEW ddlgate.history IS 'what became of each object of each statement, and why';

CREATE VIEW ddlgate.report AS
SELECT process, at, message
FROM ddlgate.report_line
ORDER BY id;
COMMENT ON VIEW ddlgate.report IS 'with DDLOPTIONS REPORT, the rules in use and each statement''s steps';

REVOKE ALL ON FUNCTION
    ddlgate.replicat_status, ddlgate.slot_extract, ddlgate.slot_lag, ddlgate.process_counters
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    ddlgate.replicat_status, ddlgate.slot_extract, ddlgate.slot_lag, ddlgate.process_counters
TO pg_monitor;
GRANT SELECT ON ddlgate.status, ddlgate.stats TO pg_monitor;
