# Each case is healthy, or has a passing fault, for 20 minutes, and then goes wrong.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="svcmap",instance="a"}', values: 1x20 0x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapMemberDown}
      - eval_time: 50m
        alertname: SvcmapMemberDown
        exp_alerts:
          - exp_labels: {job: svcmap, instance: a, severity: warning}
            exp_annotations: {summary: "a does not answer."}
  - interval: 1m
    input_series:
      - {series: 'up{job="svcmap",instance="a"}', values: 1x20 0x30}
      - {series: 'up{job="svcmap",instance="b"}', values: 0x50}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapAbsent}
      - eval_time: 50m
        alertname: SvcmapAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No member answers."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_cluster_members{job="svcmap",instance="a"}', values: 2x50}
      - {series: 'svcmap_cluster_members{job="svcmap",instance="b"}', values: 2x20 1x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapMembersDisagree}
      - eval_time: 50m
        alertname: SvcmapMembersDisagree
        exp_alerts:
          - exp_labels: {job: svcmap, severity: critical}
            exp_annotations: {summary: "Members see different clusters. Check Consul and the network between them."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_freshness_seconds{job="svcmap",instance="a"}', values: 1x20 60+60x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapMapStale}
      - eval_time: 50m
        alertname: SvcmapMapStale
        exp_alerts:
          - exp_labels: {job: svcmap, severity: critical}
            exp_annotations: {summary: "Stored records are not reaching the map."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_failed_rounds_total{job="svcmap"}', values: 0x5 3x15 60+60x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapRoundsFailing}
      - eval_time: 50m
        alertname: SvcmapRoundsFailing
        exp_alerts:
          - exp_labels: {job: svcmap, severity: warning}
            exp_annotations: {summary: "Rounds keep failing. The members' logs say why."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_segments_set_aside{job="svcmap"}', values: 0x10 1x3 0x6 1x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapSegmentsSetAside}
      - eval_time: 50m
        alertname: SvcmapSegmentsSetAside
        exp_alerts:
          - exp_labels: {job: svcmap, severity: warning}
            exp_annotations: {summary: "Some records cannot be merged. `svcmap cluster status` says why."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_store_operations_total{job="svcmap",result="ok"}', values: 0+600x50}
      - {series: 'svcmap_store_operations_total{job="svcmap",result="conflict"}', values: 0+600x50}
      - {series: 'svcmap_store_operations_total{job="svcmap",result="error"}', values: 0x20 0+600x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapStoreErrors}
      - eval_time: 50m
        alertname: SvcmapStoreErrors
        exp_alerts:
          - exp_labels: {job: svcmap, severity: critical}
            exp_annotations: {summary: "Over 5% of calls to the store fail."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_records_total{job="svcmap",feed="kafka:eu",outcome="accepted"}', values: 0+1000x50}
      - {series: 'svcmap_records_total{job="svcmap",feed="kafka:eu",outcome="no_data"}', values: 0+500x50}
      - {series: 'svcmap_records_total{job="svcmap",feed="kafka:eu",outcome="malformed"}', values: 0x20 0+100x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapRecordsSkipped}
      - eval_time: 50m
        alertname: SvcmapRecordsSkipped
        exp_alerts:
          - exp_labels: {job: svcmap, feed: "kafka:eu", severity: warning}
            exp_annotations: {summary: "Over 1% of the records of kafka:eu are unusable."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_enrichment_last_success_timestamp_seconds{instance="a",source="files"}', values: 0+60x20 1200x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapInventoryStale}
      - eval_time: 50m
        alertname: SvcmapInventoryStale
        exp_alerts:
          - exp_labels: {instance: a, source: files, severity: warning}
            exp_annotations: {summary: "a cannot read its files source, so names and properties are going out of date."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_kafka_connected{region="eu",topic="flows"}', values: 1x20 0x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapKafkaUnreachable}
      - eval_time: 50m
        alertname: SvcmapKafkaUnreachable
        exp_alerts:
          - exp_labels: {region: eu, topic: flows, severity: critical}
            exp_annotations: {summary: "A member cannot reach flows in eu."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_kafka_partitions{region="eu",topic="flows"}', values: 4x20 0x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapKafkaUnread}
      - eval_time: 50m
        alertname: SvcmapKafkaUnread
        exp_alerts:
          - exp_labels: {region: eu, topic: flows, severity: critical}
            exp_annotations: {summary: "No member holds a partition of flows in eu. Check the rights to the consumer group."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_kafka_lag_messages{region="eu",topic="flows"}', values: 50000x20 500000x30}
      - {series: 'svcmap_kafka_messages_total{region="eu",topic="flows"}', values: 0+60000x50}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapKafkaBehind}
      - eval_time: 50m
        alertname: SvcmapKafkaBehind
        exp_alerts:
          - exp_labels: {region: eu, topic: flows, severity: warning}
            exp_annotations: {summary: "flows in eu holds over two minutes of unread work. Add members, unless reading is paused."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_kafka_paused{region="eu",topic="flows"}', values: 0x10 1 0x9 1x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapKafkaPaused}
      - eval_time: 50m
        alertname: SvcmapKafkaPaused
        exp_alerts:
          - exp_labels: {region: eu, topic: flows, severity: warning}
            exp_annotations: {summary: "Reading flows in eu mostly waits for the store or for merging."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_kafka_lost_offsets_total{region="eu",topic="flows"}', values: 0x20 7x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapKafkaMessagesLost}
      - eval_time: 50m
        alertname: SvcmapKafkaMessagesLost
        exp_alerts:
          - exp_labels: {region: eu, topic: flows, severity: critical}
            exp_annotations: {summary: "Kafka deleted messages of flows in eu before they were read. The map has a gap."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_kafka_lost_offsets_total{region="eu",topic="flows"}', values: _x30 7x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapKafkaMessagesLost}
      - eval_time: 50m
        alertname: SvcmapKafkaMessagesLost
        exp_alerts:
          - exp_labels: {region: eu, topic: flows, severity: critical}
            exp_annotations: {summary: "Kafka deleted messages of flows in eu before they were read. The map has a gap."}
  - interval: 1m
    input_series:
      - {series: 'svcmap_kafka_bad_messages_total{region="eu",topic="flows"}', values: 0x5 1x15 2+1x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SvcmapKafkaBadMessages}
      - eval_time: 50m
        alertname: SvcmapKafkaBadMessages
        exp_alerts:
          - exp_labels: {region: eu, topic: flows, severity: warning}
            exp_annotations: {summary: "Unreadable messages keep arriving in flows in eu."}
