# promtool test rules alerts_test.yml
# Each alert stays quiet while it should, and then fires.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="outboxd",instance="edge"}', values: 1x9 0 1x9 0x20 }
      - { series: 'up{job="other"}', values: 0x40 }
    alert_rule_test:
      - { alertname: OutboxDown, eval_time: 11m }
      - { alertname: OutboxDown, eval_time: 22m }
      - alertname: OutboxDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, job: outboxd, instance: edge }
            exp_annotations:
              summary: The agent at edge does not answer
              runbook: docs/operations.md#outboxdown

  - interval: 1m
    input_series:
      - { series: 'outbox_sink_oldest_age_seconds{sink="cloud"}', values: 0+60x40 }
    alert_rule_test:
      - { alertname: OutboxBacklogOld, eval_time: 20m }
      - alertname: OutboxBacklogOld
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, sink: cloud }
            exp_annotations:
              summary: A message has waited 30m 0s for cloud
              runbook: docs/operations.md#outboxbacklogold

  - interval: 1m
    input_series:
      - { series: 'outbox_sink_circuit_open{sink="cloud"}', values: 1x3 0x5 1x20 }
    alert_rule_test:
      - { alertname: OutboxCircuitOpen, eval_time: 3m }
      - { alertname: OutboxCircuitOpen, eval_time: 8m }
      - alertname: OutboxCircuitOpen
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, sink: cloud }
            exp_annotations:
              summary: The sink cloud keeps failing
              runbook: docs/operations.md#outboxcircuitopen

  - interval: 1m
    input_series:
      - { series: 'outbox_sink_dead_messages{sink="cloud"}', values: 0x9 3x9 0x9 }
    alert_rule_test:
      - { alertname: OutboxDeadLetters, eval_time: 9m }
      - { alertname: OutboxDeadLetters, eval_time: 25m }
      - alertname: OutboxDeadLetters
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: warning, sink: cloud }
            exp_annotations:
              summary: The sink cloud has 3 dead letter(s)
              runbook: docs/operations.md#outboxdeadletters

  - interval: 1m
    input_series:
      - { series: 'outbox_sink_blocked_keys{sink="cloud"}', values: 0x9 2x9 }
    alert_rule_test:
      - { alertname: OutboxKeysBlocked, eval_time: 9m }
      - alertname: OutboxKeysBlocked
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: critical, sink: cloud }
            exp_annotations:
              summary: Dead letters block 2 ordering key(s) of cloud
              runbook: docs/operations.md#outboxkeysblocked

  - interval: 1m
    input_series:
      - { series: 'outbox_storage_used_bytes', values: 80x9 90x9 }
      - { series: 'outbox_storage_capacity_bytes', values: 100x19 }
    alert_rule_test:
      - { alertname: OutboxStorageNearlyFull, eval_time: 9m }
      - alertname: OutboxStorageNearlyFull
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The store is 90% full
              runbook: docs/operations.md#outboxstoragenearlyfull

  - interval: 1m
    input_series:
      - { series: 'outbox_storage_seconds_until_full', values: Inf 60x5 86400x19 7200x19 }
    alert_rule_test:
      - { alertname: OutboxStorageFillingUp, eval_time: 5m }
      - { alertname: OutboxStorageFillingUp, eval_time: 25m }
      - alertname: OutboxStorageFillingUp
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The store will be full in 2h 0m 0s
              runbook: docs/operations.md#outboxstoragefillingup

  - interval: 1m
    input_series:
      - { series: 'outbox_ingest_refusals_total{code="disk_headroom"}', values: 0x9 1+1x20 }
      - { series: 'outbox_ingest_refusals_total{code="invalid_json"}', values: 0+5x30 }
    alert_rule_test:
      - { alertname: OutboxRefusingMessages, eval_time: 9m }
      - alertname: OutboxRefusingMessages
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, code: disk_headroom }
            exp_annotations:
              summary: Producers are refused with disk_headroom
              runbook: docs/operations.md#outboxrefusingmessages

  - interval: 1m
    input_series:
      - { series: 'outbox_draining{instance="edge"}', values: 1x49 0x9 1x70 }
    alert_rule_test:
      - { alertname: OutboxDrainForgotten, eval_time: 49m }
      - { alertname: OutboxDrainForgotten, eval_time: 115m }
      - alertname: OutboxDrainForgotten
        eval_time: 125m
        exp_alerts:
          - exp_labels: { severity: warning, instance: edge }
            exp_annotations:
              summary: The agent at edge is still draining, and refuses all messages
              runbook: docs/operations.md#outboxdrainforgotten

  - interval: 1m
    input_series:
      - { series: 'outbox_storage_state{state="failing"}', values: 0x9 1x9 }
      - { series: 'outbox_storage_state{state="ok"}', values: 1x9 0x9 }
    alert_rule_test:
      - { alertname: OutboxWritesFailing, eval_time: 9m }
      - alertname: OutboxWritesFailing
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: critical, state: failing }
            exp_annotations:
              summary: The store cannot be written
              runbook: docs/operations.md#outboxwritesfailing

  - interval: 1m
    input_series:
      - { series: 'outbox_storage_incidents_total', values: 1x9 _x60 2x1500 }
    alert_rule_test:
      - { alertname: OutboxStorageDamaged, eval_time: 9m }
      - { alertname: OutboxStorageDamaged, eval_time: 26h }
      - alertname: OutboxStorageDamaged
        eval_time: 80m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The database was found damaged and replaced
              runbook: docs/operations.md#outboxstoragedamaged

  - interval: 1m
    input_series:
      - { series: 'outbox_sink_dropped_total{sink="cloud"}', values: 7x9 9x30 }
    alert_rule_test:
      - { alertname: OutboxMessagesDropped, eval_time: 9m }
      - { alertname: OutboxMessagesDropped, eval_time: 35m }
      - alertname: OutboxMessagesDropped
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, sink: cloud }
            exp_annotations:
              summary: Messages for cloud were given up
              runbook: docs/operations.md#outboxmessagesdropped
