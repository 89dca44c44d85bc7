imagePullSecrets: [{name: registry}]
secrets: {https: https, kafka: kafka, consul: consul}
kafka: ["kafka://a:9092,b:9092/flows?region=eu&tls-ca=/etc/svcmap/kafka/ca.crt"]
allowCleartext: [catalog.example]
network: prod-eu
inventory: {configMap: inventory, kubernetes: true}
extraArgs: [--log-level=debug]
extraEnv: [{name: GOGC, value: "200"}]
extraVolumes: [{name: more, emptyDir: {}}]
extraVolumeMounts: [{name: more, mountPath: /more}]
autoscaling: {lagMessages: 2000000}
podMonitor: {enabled: true, labels: {release: monitoring}, tlsConfig: {serverName: svcmap}}
podAnnotations: {team: "maps: all"}
nodeSelector: {pool: general}
tolerations: [{operator: Exists}]
agent:
  enabled: true
  secret: agent
  metricsPort: 7072
  extraArgs: [--ca=/etc/svcmap/agent/ca.crt]
  extraEnv: [{name: GOGC, value: "50"}]
  podAnnotations: {team: "maps: all"}
