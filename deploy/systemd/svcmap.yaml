# /etc/svcmap/svcmap.yaml: the flags of `svcmap serve`. As it stands, an embedded server on loopback.
listen: 127.0.0.1:7070
memory: 1GiB
# inventory: [/etc/svcmap/inventory.csv]
# kafka: ["kafka://broker:9092/flows?region=eu"]

# Off loopback:
# read-token: ...
# ingest-token: ...
# admin-token: ...
# And TLS, whose key needs this in the unit: LoadCredential=https-key.pem:/etc/svcmap/https-key.pem
# tls-cert: /etc/svcmap/https.pem
# tls-key: /run/credentials/svcmap.service/https-key.pem
# Or, only if a proxy in front provides TLS:
# behind-tls-proxy: true

# As a member of a cluster. The key needs this in the unit: LoadCredential=member-key.pem:/etc/svcmap/member-key.pem
# consul: 127.0.0.1:8500
# store: ["postgres://svcmap:PASSWORD@db/svcmap"]
# cluster-listen: 10.0.0.5:7071
# cluster-ca: /etc/svcmap/ca.pem
# cluster-cert: /etc/svcmap/member.pem
# cluster-key: /run/credentials/svcmap.service/member-key.pem
