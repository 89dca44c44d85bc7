# Built from deploy/Dockerfile. No image is published.
image: svcmap:latest
imagePullSecrets: []

# Names of Secrets that you make; the chart holds none.
secrets:
  # Keys: read-token, ingest-token, admin-token.
  tokens: svcmap-tokens
  # Key: store, with a postgres:// URL on each line.
  store: svcmap-store
  # For mTLS between members. Keys: ca.crt, tls.crt, tls.key.
  cluster: svcmap-cluster
  # For HTTPS. Keys: tls.crt, tls.key and, for agents, ca.crt. It may be "" only with behindTLSProxy.
  https: svcmap-https
  # Optional. Mounted at /etc/svcmap/kafka, for the files that Kafka URLs name.
  kafka: ""
  # Optional. Mounted at /etc/svcmap/consul; its key "token" is the ACL token.
  consul: ""

# Says that a mesh or a proxy encrypts all that reaches the members, so that they need no secrets.https.
behindTLSProxy: false
# Hosts to which members and agents may send a token or a password without TLS. The pod's own node always is one.
allowCleartext: []

consul:
  # The default is the client agent on the pod's node; with IPv6, bracket it. Without client agents, give the servers'
  # Service, such as consul-server.consul.svc:8500.
  address: $(NODE_IP):8500

# One URL for each region: kafka://HOST:PORT/TOPIC?region=R
kafka: []

# This cluster's name in the agents' records and in its inventory, if other clusters use the same addresses.
network: ""

inventory:
  # Name addresses by this cluster's pods and Services. The members get a role that may list and watch those.
  kubernetes: false
  # A ConfigMap, and the keys of it to read. Members follow its changes.
  configMap: ""
  files: [inventory.csv]

# The members' account. It is made if they watch Kubernetes or it has annotations, such as an AWS role's.
serviceAccount:
  # With a name and create off, it is one that you made.
  create: true
  name: ""
  annotations: {}

# Further flags of `svcmap serve`, variables, and volumes (for an inventory too large for a ConfigMap, say).
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# What each member sizes itself to. Its container gets a quarter more.
memoryMiB: 2048
cpu: "1"
# Room for the bodies of large requests.
scratch: 4Gi

# Used when autoscaling is off.
replicas: 3
autoscaling:
  enabled: true
  minReplicas: 3
  # Members beyond the number of Kafka partitions read nothing.
  maxReplicas: 12
  cpuPercent: 70
  # Lag per member to scale on as well. It needs an adapter that serves svcmap_kafka_lag_messages as a pod metric.
  lagMessages: 0

service:
  type: ClusterIP
  port: 7070

# For the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}
  tlsConfig: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []

# `svcmap agent` on each node, for clusters with no flow logs. It needs Linux 6.6, and a namespace that allows
# privileged pods: it is on the host's network, with CAP_BPF and CAP_NET_ADMIN.
agent:
  enabled: false
  # Where records go. With neither, to this release's members.
  server: ""
  kafka: ""
  # Optional. Mounted at /etc/svcmap/agent, for the files that the Kafka URL or --ca names.
  # Without it, agents that report to this release's members trust the ca.crt of secrets.https.
  secret: ""
  # Optional. A port of the node on which /metrics is served, with no token.
  metricsPort: 0
  extraArgs: []
  extraEnv: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  podAnnotations: {}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{operator: Exists}]
