# They expect one cluster, scraped as the job "svcmap".
groups:
  - name: svcmap
    rules:
      - alert: SvcmapMemberDown
        expr: up{job="svcmap"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: SvcmapAbsent
        expr: absent(up{job="svcmap"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No member answers."
      - alert: SvcmapMembersDisagree
        expr: max by (job) (svcmap_cluster_members) != min by (job) (svcmap_cluster_members)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Members see different clusters. Check Consul and the network between them."
      - alert: SvcmapMapStale
        expr: min by (job) (svcmap_freshness_seconds) > 120
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Stored records are not reaching the map."
      - alert: SvcmapRoundsFailing
        expr: sum by (job) (rate(svcmap_failed_rounds_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Rounds keep failing. The members' logs say why."
      - alert: SvcmapSegmentsSetAside
        expr: max by (job) (svcmap_segments_set_aside) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Some records cannot be merged. `svcmap cluster status` says why."
      - alert: SvcmapStoreErrors
        expr: >-
          sum by (job) (rate(svcmap_store_operations_total{result="error"}[5m]))
          / sum by (job) (rate(svcmap_store_operations_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of calls to the store fail."
      - alert: SvcmapRecordsSkipped
        expr: >-
          sum by (job, feed) (rate(svcmap_records_total{outcome=~"malformed|no_time|future"}[5m]))
          / sum by (job, feed) (rate(svcmap_records_total[5m])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the records of {{ $labels.feed }} are unusable."
      - alert: SvcmapInventoryStale
        expr: time() - svcmap_enrichment_last_success_timestamp_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read its {{ $labels.source }} source, so names and properties are going out of date."
  - name: svcmap-kafka
    rules:
      - alert: SvcmapKafkaUnreachable
        expr: min by (region, topic) (svcmap_kafka_connected) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A member cannot reach {{ $labels.topic }} in {{ $labels.region }}."
      - alert: SvcmapKafkaUnread
        expr: sum by (region, topic) (svcmap_kafka_partitions) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No member holds a partition of {{ $labels.topic }} in {{ $labels.region }}. Check the rights to the consumer group."
      - alert: SvcmapKafkaBehind
        expr: >-
          sum by (region, topic) (svcmap_kafka_lag_messages)
          > 100 + 120 * sum by (region, topic) (rate(svcmap_kafka_messages_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topic }} in {{ $labels.region }} holds over two minutes of unread work. Add members, unless reading is paused."
      - alert: SvcmapKafkaPaused
        expr: max by (region, topic) (avg_over_time(svcmap_kafka_paused[5m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Reading {{ $labels.topic }} in {{ $labels.region }} mostly waits for the store or for merging."
      # The second half is for a member that finds the loss as it starts, before it is first scraped.
      - alert: SvcmapKafkaMessagesLost
        expr: >-
          sum by (region, topic) (increase(svcmap_kafka_lost_offsets_total[1h])) > 0
          or sum by (region, topic) (svcmap_kafka_lost_offsets_total unless svcmap_kafka_lost_offsets_total offset 1h) > 0
        labels: {severity: critical}
        annotations:
          summary: "Kafka deleted messages of {{ $labels.topic }} in {{ $labels.region }} before they were read. The map has a gap."
      - alert: SvcmapKafkaBadMessages
        expr: sum by (region, topic) (rate(svcmap_kafka_bad_messages_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Unreadable messages keep arriving in {{ $labels.topic }} in {{ $labels.region }}."
