{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "svcmap.metadata" . | nindent 2 }}
    {{- range $name, $value := .Values.podMonitor.labels }}
    {{ $name }}: {{ quote $value }}
    {{- end }}
spec:
  # Makes the job "svcmap", which the alert rules and the dashboard expect.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "svcmap.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      scheme: {{ include "svcmap.scheme" . | lower }}
      {{- with .Values.podMonitor.tlsConfig }}
      tlsConfig: {{ toJson . }}
      {{- end }}
      authorization:
        credentials: {name: {{ quote .Values.secrets.tokens }}, key: read-token}
{{- end }}
