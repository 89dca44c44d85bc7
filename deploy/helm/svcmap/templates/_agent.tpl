{{- /* Not the members' labels, or their Service would send requests to agents. */}}
{{- define "svcmap.agentSelector" -}}
app.kubernetes.io/name: svcmap-agent
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "svcmap.agentArgs" -}}
{{- $members := printf "%s://%s.%s.svc:%d" (include "svcmap.scheme" . | lower) (include "svcmap.name" .) .Release.Namespace (int .Values.service.port) -}}
- agent
- --log-format=json
- --observer=$(NODE_NAME)
{{- with .Values.agent }}
{{- if .kafka }}
- {{ printf "--kafka=%s" .kafka | quote }}
{{- else }}
- {{ printf "--server=%s" (.server | default $members) | quote }}
- --token-file=/etc/svcmap/token/ingest-token
{{- end }}
{{- with $.Values.network }}
- {{ printf "--network=%s" . | quote }}
{{- end }}
{{- with .metricsPort }}
- --metrics-listen=:{{ int . }}
{{- end }}
{{- range .extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
{{- end -}}
