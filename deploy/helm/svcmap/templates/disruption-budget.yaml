apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "svcmap.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # All members are unready while the store is away, which must not stop a node from draining.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "svcmap.selector" . | nindent 6 }}
