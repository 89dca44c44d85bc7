{{- /* Not the members' labels, or their Service would send requests to agents. */}}
{{- define "svcmap.agentSelector" -}}
app.kubernetes.io/name: svcmap-agent
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- /* Not empty if the agents take their authority from the members' Secret. */}}
{{- define "svcmap.agentTrustsMembers" -}}
{{- if and .Values.secrets.https (not (or .Values.agent.server .Values.agent.kafka .Values.agent.secret)) }}true{{ end -}}
{{- end -}}

{{- define "svcmap.agentArgs" -}}
{{- $host := printf "%s.%s.svc" (include "svcmap.name" .) .Release.Namespace -}}
{{- $members := printf "%s://%s:%d" (include "svcmap.scheme" . | lower) $host (int .Values.service.port) -}}
{{- if not (or .Values.secrets.https .Values.agent.server .Values.agent.kafka (has $host (default list .Values.allowCleartext))) }}
{{- fail (printf "agents are outside any mesh, and would send their token in the clear: set secrets.https, give agent.server an https URL, or list %s in allowCleartext" $host) }}
{{- end -}}
- agent
- --log-format=json
- --observer=$(NODE_NAME)
{{- if include "svcmap.agentTrustsMembers" . }}
- --ca=/etc/svcmap/https/ca.crt
{{- end }}
{{- range .Values.allowCleartext }}
- {{ printf "--allow-cleartext=%s" . | quote }}
{{- end }}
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
