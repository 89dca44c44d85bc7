{{- if .Values.agent.enabled }}
{{- $agent := .Values.agent }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "svcmap.name" . | trunc 57 | trimSuffix "-" }}-agent
  labels:
    {{- include "svcmap.agentSelector" . | nindent 4 }}
    app.kubernetes.io/managed-by: {{ .Release.Service }}
spec:
  # Two agents on a node would count its traffic twice, so the old one goes first.
  updateStrategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}
  selector:
    matchLabels:
      {{- include "svcmap.agentSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "svcmap.agentSelector" . | nindent 8 }}
      annotations: {{ toJson $agent.podAnnotations }}
    spec:
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 20
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson $agent.nodeSelector }}
      tolerations: {{ toJson $agent.tolerations }}
      containers:
        - name: agent
          image: {{ quote .Values.image }}
          args:
            {{- include "svcmap.agentArgs" . | nindent 12 }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            {{- range $agent.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          {{- with $agent.metricsPort }}
          ports:
            - {name: metrics, containerPort: {{ . }} }
          {{- end }}
          resources: {{ toJson $agent.resources }}
          securityContext:
            # Kubernetes gives added capabilities only to root.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities: {drop: [ALL], add: [BPF, NET_ADMIN]}
          volumeMounts:
            {{- if not $agent.kafka }}
            - {name: token, mountPath: /etc/svcmap/token, readOnly: true}
            {{- end }}
            {{- if $agent.secret }}
            - {name: agent, mountPath: /etc/svcmap/agent, readOnly: true}
            {{- end }}
            {{- if include "svcmap.agentTrustsMembers" . }}
            - {name: https, mountPath: /etc/svcmap/https, readOnly: true}
            {{- end }}
      volumes:
        {{- if include "svcmap.agentTrustsMembers" . }}
        - name: https
          secret: {secretName: {{ quote .Values.secrets.https }}, items: [{key: ca.crt, path: ca.crt}]}
        {{- end }}
        {{- if not $agent.kafka }}
        - name: token
          secret: {secretName: {{ quote .Values.secrets.tokens }}, items: [{key: ingest-token, path: ingest-token}]}
        {{- end }}
        {{- with $agent.secret }}
        - {name: agent, secret: {secretName: {{ quote . }} }}
        {{- end }}
{{- end }}
