# For Prometheus's postgres exporter: --extend.query-path=queries.yaml, with a role in pg_monitor.
ddlgate_replicat:
  query: >
    SELECT current_database() AS datname, name,
           (state = 'abended')::int AS abended, (state = 'suspended')::int AS suspended,
           (state = 'retrying')::int AS retrying, (state = 'stopped')::int AS stopped,
           (blocked_by IS NOT NULL)::int AS blocked, lag_bytes,
           extract(epoch FROM lag)::float8 AS lag_seconds,
           extract(epoch FROM last_commit_at)::float8 AS last_commit_timestamp_seconds
    FROM ddlgate.status WHERE kind = 'replicat'
  metrics:
    - datname: {usage: LABEL, description: Database}
    - name: {usage: LABEL, description: Replicat}
    - abended: {usage: GAUGE, description: Whether it needs a person}
    - suspended: {usage: GAUGE, description: Whether it awaits an approval}
    - retrying: {usage: GAUGE, description: Whether it has a passing fault}
    - stopped: {usage: GAUGE, description: Whether it was stopped}
    - blocked: {usage: GAUGE, description: Whether it waits for a lock}
    - lag_bytes: {usage: GAUGE, description: WAL that it has yet to apply}
    - lag_seconds: {usage: GAUGE, description: Age of the transaction in hand}
    - last_commit_timestamp_seconds: {usage: GAUGE, description: When the source committed what was last applied}

ddlgate_slot:
  query: >
    SELECT current_database() AS datname, name, slot_name,
           (state = 'abended')::int AS invalidated, has_reader::int, lag_bytes,
           extract(epoch FROM lag)::float8 AS lag_seconds
    FROM ddlgate.status WHERE kind = 'extract' AND slot_name IS NOT NULL
  metrics:
    - datname: {usage: LABEL, description: Database}
    - name: {usage: LABEL, description: Extract}
    - slot_name: {usage: LABEL, description: Slot}
    - invalidated: {usage: GAUGE, description: Whether it has lost its WAL}
    - has_reader: {usage: GAUGE, description: Whether a replicat is connected}
    - lag_bytes: {usage: GAUGE, description: WAL that it holds back}
    - lag_seconds: {usage: GAUGE, description: Age of the first commit that is not confirmed}

ddlgate_process:
  query: >
    SELECT current_database() AS datname, process AS name, operations AS statements_total,
           inserts + updates + deletes AS rows_total, errors AS errors_total,
           discarded AS discarded_total, conflicts AS conflicts_total
    FROM ddlgate.stats
  metrics:
    - datname: {usage: LABEL, description: Database}
    - name: {usage: LABEL, description: Extract or replicat}
    - statements_total: {usage: COUNTER, description: Objects of DDL statements}
    - rows_total: {usage: COUNTER, description: Row changes}
    - errors_total: {usage: COUNTER, description: Failed statements and rows}
    - discarded_total: {usage: COUNTER, description: Discarded statements and rows}
    - conflicts_total: {usage: COUNTER, description: Conflicts}
