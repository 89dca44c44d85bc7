{{- if .Values.inventory.kubernetes }}
{{- $role := printf "%s-%s" .Release.Namespace (include "svcmap.name" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
rules:
  - {apiGroups: [""], resources: [pods, services, nodes], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }} }
subjects:
  - {kind: ServiceAccount, name: {{ include "svcmap.account" . | quote }}, namespace: {{ quote .Release.Namespace }} }
{{- end }}
