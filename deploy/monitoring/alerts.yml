# Prometheus alert rules. Each has a runbook in docs/operations.md. OutboxDown expects the job to be named outboxd.
groups:
  - name: outboxd
    rules:
      - alert: OutboxDown
        expr: up{job="outboxd"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The agent at {{ $labels.instance }} does not answer"
          runbook: docs/operations.md#outboxdown

      - alert: OutboxBacklogOld
        expr: outbox_sink_oldest_age_seconds > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A message has waited {{ $value | humanizeDuration }} for {{ $labels.sink }}"
          runbook: docs/operations.md#outboxbacklogold

      - alert: OutboxCircuitOpen
        expr: outbox_sink_circuit_open == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The sink {{ $labels.sink }} keeps failing"
          runbook: docs/operations.md#outboxcircuitopen

      - alert: OutboxDeadLetters
        expr: outbox_sink_dead_messages > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The sink {{ $labels.sink }} has {{ $value }} dead letter(s)"
          runbook: docs/operations.md#outboxdeadletters

      - alert: OutboxKeysBlocked
        expr: outbox_sink_blocked_keys > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Dead letters block {{ $value }} ordering key(s) of {{ $labels.sink }}"
          runbook: docs/operations.md#outboxkeysblocked

      - alert: OutboxStorageNearlyFull
        expr: outbox_storage_used_bytes / outbox_storage_capacity_bytes > 0.85
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The store is {{ $value | humanizePercentage }} full"
          runbook: docs/operations.md#outboxstoragenearlyfull

      - alert: OutboxStorageFillingUp
        expr: outbox_storage_seconds_until_full < 4 * 3600
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The store will be full in {{ $value | humanizeDuration }}"
          runbook: docs/operations.md#outboxstoragefillingup

      - alert: OutboxRefusingMessages
        expr: rate(outbox_ingest_refusals_total{code=~"database_capacity|queue_capacity|disk_headroom|overloaded"}[5m]) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Producers are refused with {{ $labels.code }}"
          runbook: docs/operations.md#outboxrefusingmessages

      - alert: OutboxDrainForgotten
        expr: outbox_draining == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The agent at {{ $labels.instance }} is still draining, and refuses all messages"
          runbook: docs/operations.md#outboxdrainforgotten

      - alert: OutboxWritesFailing
        expr: outbox_storage_state{state="failing"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The store cannot be written"
          runbook: docs/operations.md#outboxwritesfailing

      - alert: OutboxStorageDamaged
        expr: outbox_storage_incidents_total > min_over_time(outbox_storage_incidents_total[1d])
        labels: { severity: critical }
        annotations:
          summary: "The database was found damaged and replaced"
          runbook: docs/operations.md#outboxstoragedamaged

      - alert: OutboxMessagesDropped
        expr: increase(outbox_sink_dropped_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Messages for {{ $labels.sink }} were given up"
          runbook: docs/operations.md#outboxmessagesdropped
