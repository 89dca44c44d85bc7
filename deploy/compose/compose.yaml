# Three members with Consul and PostgreSQL, on one machine. deploy/README.md says how to start them.
name: svcmap

x-member: &member
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    consul: {condition: service_healthy}
    postgres: {condition: service_healthy}
  environment:
    SVCMAP_CONSUL: consul:8500
    SVCMAP_CLUSTER_LISTEN: ":7071"
    SVCMAP_CLUSTER_CA: /run/secrets/ca
    SVCMAP_CLUSTER_CERT: /run/secrets/member
    SVCMAP_CLUSTER_KEY: /run/secrets/member-key
    SVCMAP_TLS_CERT: /run/secrets/https
    SVCMAP_TLS_KEY: /run/secrets/https-key
    SVCMAP_STORE_FILE: /run/secrets/store
    SVCMAP_READ_TOKEN_FILE: /run/secrets/read-token
    SVCMAP_INGEST_TOKEN_FILE: /run/secrets/ingest-token
    SVCMAP_ADMIN_TOKEN_FILE: /run/secrets/admin-token
    SVCMAP_INVENTORY: /etc/svcmap/inventory.csv
    SVCMAP_KAFKA: ${SVCMAP_KAFKA:-}
  secrets: [ca, member, member-key, https, https-key, store, read-token, ingest-token, admin-token]
  # The folder, because a mounted file would not follow an editor that replaces it.
  volumes: ["./inventory:/etc/svcmap:ro"]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  member1:
    <<: *member
    command: [serve, --cluster-advertise=member1]
    ports: ["127.0.0.1:7070:7070"]
  member2:
    <<: *member
    command: [serve, --cluster-advertise=member2]
  member3:
    <<: *member
    command: [serve, --cluster-advertise=member3]

  # Members register again when Consul has forgotten them, so it needs no volume.
  consul:
    image: hashicorp/consul:1.20
    command: agent -dev -client 0.0.0.0 -log-level warn
    restart: unless-stopped
    healthcheck: {test: [CMD, consul, operator, raft, list-peers], interval: 2s, retries: 30}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: svcmap
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres-password
    secrets: [postgres-password]
    volumes: ["postgres:/var/lib/postgresql/data"]
    # Over TCP, which the temporary server of the first start does not listen on.
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, svcmap], interval: 2s, retries: 30}

volumes:
  postgres:

secrets:
  ca: {file: ../secrets/ca.pem}
  member: {file: ../secrets/member.pem}
  member-key: {file: ../secrets/member-key.pem}
  https: {file: ../secrets/https.pem}
  https-key: {file: ../secrets/https-key.pem}
  store: {file: ../secrets/store}
  read-token: {file: ../secrets/read-token}
  ingest-token: {file: ../secrets/ingest-token}
  admin-token: {file: ../secrets/admin-token}
  postgres-password: {file: ../secrets/postgres-password}
