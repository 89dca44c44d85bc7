{{- define "svcmap.name" -}}
{{- ternary .Release.Name (printf "%s-svcmap" .Release.Name) (contains "svcmap" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "svcmap.selector" -}}
app.kubernetes.io/name: svcmap
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "svcmap.metadata" -}}
name: {{ include "svcmap.name" . }}
labels:
  {{- include "svcmap.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "svcmap.scheme" -}}
{{- if .Values.secrets.https }}HTTPS{{ else }}HTTP{{ end -}}
{{- end -}}

{{- define "svcmap.args" -}}
{{- $identity := printf "%s-%s" .Release.Namespace (include "svcmap.name" .) -}}
- serve
- --listen=:7070
- --log-format=json
- --memory={{ int .Values.memoryMiB }}MiB
- --store-file=/etc/svcmap/store/store
- --read-token-file=/etc/svcmap/tokens/read-token
- --ingest-token-file=/etc/svcmap/tokens/ingest-token
- --admin-token-file=/etc/svcmap/tokens/admin-token
- {{ printf "--consul=%s" .Values.consul.address | quote }}
{{- /* Two releases must share neither actors nor partitions. */}}
- --cluster-name={{ $identity }}
- --kafka-group={{ $identity }}
- --cluster-listen=:7071
- --cluster-advertise=$(POD_IP)
- --cluster-ca=/etc/svcmap/cluster/ca.crt
- --cluster-cert=/etc/svcmap/cluster/tls.crt
- --cluster-key=/etc/svcmap/cluster/tls.key
{{- if .Values.secrets.https }}
- --tls-cert=/etc/svcmap/https/tls.crt
- --tls-key=/etc/svcmap/https/tls.key
{{- else if .Values.behindTLSProxy }}
- --behind-tls-proxy
{{- else }}
{{- fail "tokens would cross the network in the clear: set secrets.https, or behindTLSProxy if a mesh or a proxy provides TLS" }}
{{- end }}
{{- /* What goes to the Consul agent on the pod's node does not leave that node. */}}
- --allow-cleartext=$(NODE_IP)
{{- range .Values.allowCleartext }}
- {{ printf "--allow-cleartext=%s" . | quote }}
{{- end }}
{{- if .Values.secrets.consul }}
- --consul-token-file=/etc/svcmap/consul/token
{{- end }}
{{- if .Values.inventory.configMap }}
{{- range .Values.inventory.files }}
- {{ printf "--inventory=/etc/svcmap/inventory/%s" . | quote }}
{{- end }}
{{- end }}
{{- if .Values.inventory.kubernetes }}
- {{ printf "--kubernetes=in-cluster%s" (empty .Values.network | ternary "" (printf ",network=%s" .Values.network)) | quote }}
{{- end }}
{{- range .Values.kafka }}
- {{ printf "--kafka=%s" . | quote }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end -}}

{{- /* Empty if the members need no account of their own. */}}
{{- define "svcmap.account" -}}
{{- $account := .Values.serviceAccount }}
{{- if and (not $account.create) (not $account.name) .Values.inventory.kubernetes }}
{{- fail "inventory.kubernetes needs serviceAccount.name or serviceAccount.create" }}
{{- else if $account.name }}
{{- $account.name }}
{{- else if and $account.create (or .Values.inventory.kubernetes $account.annotations) }}
{{- include "svcmap.name" . }}
{{- end }}
{{- end }}
