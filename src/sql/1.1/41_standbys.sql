
-- What check_setup() says about failover.  A primary knows little of its standbys, so each of those
-- has checks of its own.

CREATE TABLE ddlgate.key_fingerprint (fingerprint text PRIMARY KEY);
COMMENT ON TABLE ddlgate.key_fingerprint IS 'the fingerprint of the server key, for standbys to compare';

CREATE VIEW ddlgate.failover_facts AS
SELECT pg_is_in_recovery() AS is_standby,
       current_setting('server_version_num')::integer >= 170000 AS has_failover_slots,
       current_setting('synchronous_standby_names') <> '' AS has_synchronous,
       -- A standby that is down still has its slot.  Backups and archivers replay nothing.
       EXISTS (SELECT FROM pg_stat_replication JOIN pg_stat_activity USING (pid)
               WHERE datid IS NULL AND replay_lsn IS NOT NULL)
       OR EXISTS (SELECT FROM pg_replication_slots
                  WHERE slot_type = 'physical' AND NOT active AND restart_lsn IS NOT NULL) AS has_standbys,
       -- Patroni starts the server with this option, and keeps its configuration in that file.
       (SELECT pg_read_file('patroni.dynamic.json', 0, 16777216, true)::jsonb FROM pg_settings
        WHERE name = 'cluster_name' AND source = 'command line') AS patroni;
COMMENT ON VIEW ddlgate.failover_facts IS 'internal: what the failover checks have in common';

CREATE VIEW ddlgate.failover_slot AS
SELECT slot_name::text, ddlgate.slot_extract(slot_name, datoid) AS extract_name, temporary,
       catalog_xmin, restart_lsn,
       to_jsonb(s) @> '{"failover": true}' AS failover,
       to_jsonb(s) @> '{"synced": true}' AS synced,
       coalesce(patroni->'slots' ? slot_name AND NOT patroni @> '{"postgresql": {"use_slots": false}}',
                false) AS is_permanent,
       EXISTS (SELECT FROM jsonb_path_query(patroni, '$.ignore_slots[*]') pattern
               WHERE jsonb_build_object('name', slot_name, 'type', slot_type, 'plugin', plugin,
                                        'database', database) @> pattern) AS is_ignored
FROM pg_replication_slots s, ddlgate.failover_facts
WHERE slot_type = 'logical' AND ddlgate.slot_extract(slot_name, datoid) IS NOT NULL;
COMMENT ON VIEW ddlgate.failover_slot IS 'internal: the slots of this database''s extracts, on any version';

-- A standby's feedback holds back catalog rows only for the logical slots that it has.
CREATE VIEW ddlgate.source_primary_checks AS
SELECT 'failover of slot ' || slot_name AS item, CASE
    WHEN patroni IS NOT NULL AND NOT is_permanent AND NOT (has_failover_slots AND is_ignored) THEN
        'Patroni neither keeps nor copies it.  Add the replicat with a slot_name that Patroni''s '
        'configuration has under "slots", with use_slots on.'
    WHEN has_failover_slots AND NOT failover AND NOT is_permanent THEN
        'It is not a failover slot.  Start its replicat, on ddlgate 1.1 or later, to make it one.'
    WHEN EXISTS (SELECT FROM pg_replication_slots p
                 WHERE slot_type = 'physical' AND p.catalog_xmin IS NOT NULL
                   AND age(p.catalog_xmin) >= age(s.catalog_xmin)) THEN NULL
    WHEN has_failover_slots OR is_permanent THEN
        'It is not synchronized to any standby yet.  Call ddlgate.check_setup() there to see why.'
    ELSE 'It is not synchronized to any standby.  Before PostgreSQL 17, that takes Patroni''s '
         'permanent slots.' END AS hint
FROM ddlgate.failover_slot s, ddlgate.failover_facts WHERE has_standbys AND NOT is_standby
UNION ALL
SELECT 'standbys of the source', CASE
    WHEN current_setting('synchronized_standby_slots', true) <> '' THEN NULL
    WHEN NOT has_synchronous OR NOT current_setting('ddlgate.wait_for_standbys')::boolean THEN
        'A target can get ahead of the standbys, and would abend after a failover.  ' || CASE
        WHEN patroni IS NOT NULL THEN 'Turn on Patroni''s synchronous_mode, and ddlgate.wait_for_standbys.'
        WHEN has_failover_slots THEN 'Name their slots in synchronized_standby_slots.'
        ELSE 'Make one synchronous, and turn on ddlgate.wait_for_standbys.' END
    WHEN EXISTS (SELECT FROM pg_stat_replication JOIN pg_replication_slots ON pid = active_pid
                 WHERE plugin = 'ddlgate' AND sync_priority > 0) THEN
        'A target can get ahead of the standbys, since synchronous_standby_names matches its '
        'replicat.  Name only the physical standbys there.' END
FROM ddlgate.failover_facts WHERE has_standbys AND NOT is_standby;
COMMENT ON VIEW ddlgate.source_primary_checks IS 'internal: rows of check_setup() on a source with standbys';

CREATE VIEW ddlgate.source_standby_checks AS
WITH obstacle AS (
    SELECT CASE
        WHEN NOT current_setting('hot_standby_feedback')::boolean THEN 'Turn on hot_standby_feedback.'
        WHEN current_setting('primary_slot_name') = '' THEN 'Set primary_slot_name.' END AS of_any,
        CASE
        WHEN NOT current_setting('sync_replication_slots', true)::boolean THEN 'Turn on sync_replication_slots.'
        WHEN has_failover_slots AND current_setting('primary_conninfo') !~ 'dbname|://' THEN
            'Give primary_conninfo a dbname.' END AS of_server,
        (SELECT min((substr(name, 9, 8) || '/0')::pg_lsn
                    + ('x' || right(name, 8))::bit(32)::bigint * pg_size_bytes(current_setting('wal_segment_size')))
         FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}$') AS oldest_wal
    FROM ddlgate.failover_facts)
SELECT 'failover of slot ' || slot_name AS item, CASE
    WHEN failover AND NOT synced AND NOT is_permanent THEN format(
        'It is left from when this server was the primary, and blocks synchronization.  Run SELECT '
        'pg_drop_replication_slot(%L).', slot_name)
    WHEN temporary THEN
        'It is not synchronized yet, and promotion would drop it.  Its replicat must first move it on.'
    WHEN restart_lsn < oldest_wal THEN
        'It was copied from a position that is older than this server''s WAL.  Patroni copies it again '
        'once its replicat has moved it on.'
    WHEN synced THEN 'It is no longer synchronized.  ' || coalesce(of_any, of_server)
    WHEN is_permanent THEN 'It would not be safe to use.  ' || of_any END AS hint
FROM ddlgate.failover_slot, ddlgate.failover_facts, obstacle WHERE is_standby
UNION ALL
SELECT item, 'It is not synchronized to this standby.  ' || CASE
    WHEN patroni IS NOT NULL THEN coalesce(of_any, 'Check that Patroni''s configuration has it under "slots".')
    WHEN has_failover_slots THEN coalesce(of_any, of_server, 'Check that a replicat is running on it.')
    ELSE 'Before PostgreSQL 17, that takes Patroni''s permanent slots.' END
FROM (SELECT 'failover of slot ' || slot_name FROM ddlgate.slot_claim
      WHERE slot_name NOT IN (SELECT slot_name FROM ddlgate.failover_slot)
      UNION ALL
      SELECT 'failover of the slot of ' || name FROM ddlgate.process
      WHERE kind = 'e' AND name NOT IN (SELECT extract_name FROM ddlgate.failover_slot)
        AND name NOT IN (SELECT extract_name FROM ddlgate.slot_claim)) missing (item),
     ddlgate.failover_facts, obstacle
WHERE is_standby;
COMMENT ON VIEW ddlgate.source_standby_checks IS 'internal: rows of check_setup() on a source''s standby';

CREATE VIEW ddlgate.standby_slot_checks AS
SELECT item, format(
    '%s while no standby streams through slot "%s".  Start that standby, or take the slot out of the setting.',
    CASE WHEN pg_is_in_recovery() THEN on_standby ELSE on_primary END, listed[1]) AS hint
FROM (VALUES ('synchronized_standby_slots', 'Replicats get nothing', 'After promotion, replicats would get nothing'),
             ('ddlgate.standby_slots', 'Sources keep their WAL', 'After promotion, sources would keep their WAL'))
         setting (item, on_primary, on_standby),
     regexp_matches(lower(current_setting(item, true)), '[[:alnum:]_]+', 'g') listed
WHERE listed[1] NOT IN (SELECT slot_name FROM pg_replication_slots WHERE slot_type = 'physical' AND active);
COMMENT ON VIEW ddlgate.standby_slot_checks IS 'internal: the slots that a setting waits for in vain';

CREATE VIEW ddlgate.source_failover_checks AS
TABLE ddlgate.source_primary_checks
UNION ALL
TABLE ddlgate.source_standby_checks
UNION ALL
SELECT * FROM ddlgate.standby_slot_checks WHERE item = 'synchronized_standby_slots';
COMMENT ON VIEW ddlgate.source_failover_checks IS 'internal: rows of check_setup() on a source';

CREATE VIEW ddlgate.target_failover_checks AS
SELECT 'standbys of the target' AS item, CASE
    WHEN current_setting('ddlgate.standby_slots', true) <> '' THEN NULL
    WHEN has_synchronous AND current_setting('ddlgate.synchronous_commit')::boolean
         AND (SELECT reset_val NOT IN ('off', 'local') FROM pg_settings WHERE name = 'synchronous_commit') THEN NULL
    ELSE 'The source may forget changes that the standbys lack, so a failover could cost a reload.  '
         'Name their slots in ddlgate.standby_slots.' END AS hint
FROM ddlgate.failover_facts WHERE has_standbys AND NOT is_standby
UNION ALL
SELECT * FROM ddlgate.standby_slot_checks WHERE item = 'ddlgate.standby_slots';
COMMENT ON VIEW ddlgate.target_failover_checks IS 'internal: rows of check_setup() on a target';
