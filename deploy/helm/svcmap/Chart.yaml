apiVersion: v2
name: svcmap
description: The members of a svcmap cluster. Consul, PostgreSQL and Kafka are yours to provide.
version: 0.1.0
# For the sleep before a pod stops.
kubeVersion: ">=1.30.0-0"
