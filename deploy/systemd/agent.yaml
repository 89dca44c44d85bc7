# /etc/svcmap/agent.yaml: the flags of `svcmap agent`. As it stands, it reports to a server on this machine.
agent:
  server: http://127.0.0.1:7070
  # A server on another machine needs an https:// URL, and these:
  # token: ...
  # ca: /etc/svcmap/ca.pem

  # In place of server:
  # kafka: kafka://broker:9092/flows

  # network: prod-eu
  # metrics-listen: 127.0.0.1:7072
