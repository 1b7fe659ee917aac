# Prometheus's rules for the metrics of queries.yaml.
groups:
  - name: ddlgate
    rules:
      - alert: DdlgateAbended
        expr: ddlgate_replicat_abended == 1
        labels: {severity: critical}
        annotations:
          summary: "Replicat {{ $labels.name }} has abended: see ddlgate.status.last_error"
      - alert: DdlgateSuspended
        expr: ddlgate_replicat_suspended == 1
        labels: {severity: warning}
        annotations:
          summary: "Replicat {{ $labels.name }} awaits an approval"
      - alert: DdlgateRetrying
        expr: ddlgate_replicat_retrying == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Replicat {{ $labels.name }} cannot get past a fault"
      - alert: DdlgateBlocked
        expr: ddlgate_replicat_blocked == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Replicat {{ $labels.name }} waits for a lock: see ddlgate.status.blocked_by"
      - alert: DdlgateDiscarding
        expr: increase(ddlgate_process_discarded_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Replicat {{ $labels.name }} has discarded changes: see ddlgate.discards"
      - alert: DdlgateSlotInvalidated
        expr: ddlgate_slot_invalidated == 1
        labels: {severity: critical}
        annotations:
          summary: "Slot {{ $labels.slot_name }} has lost its WAL: call ddlgate.resync on its target"
      - alert: DdlgateSlotUnread
        expr: ddlgate_slot_has_reader == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Slot {{ $labels.slot_name }} has no reader, and holds WAL"
      - alert: DdlgateSlotBehind
        expr: ddlgate_slot_lag_seconds > 300 or ddlgate_slot_lag_bytes > 1e9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Slot {{ $labels.slot_name }} is far behind"
