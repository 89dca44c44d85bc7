{{- if and .Values.serviceAccount.create (include "svcmap.account" .) }}
{{- $metadata := include "svcmap.metadata" . | fromYaml }}
{{- $_ := set $metadata "name" (include "svcmap.account" .) }}
{{- $_ := set $metadata "annotations" .Values.serviceAccount.annotations }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
{{- end }}
