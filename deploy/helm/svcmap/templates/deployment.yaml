apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "svcmap.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  # Each change of members makes actors load their state again, so they change one at a time.
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "svcmap.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "svcmap.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: {{ .Values.inventory.kubernetes }}
      {{- with include "svcmap.account" . }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      # The links of a Service called svcmap would be variables that svcmap may read as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "svcmap.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: svcmap
          image: {{ quote .Values.image }}
          args:
            {{- include "svcmap.args" . | nindent 12 }}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 7070}
            - {name: cluster, containerPort: 7071}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ include "svcmap.scheme" . }} }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ include "svcmap.scheme" . }} }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ include "svcmap.scheme" . }} }
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            # Time for the Service to stop sending requests here.
            preStop: {sleep: {seconds: 5}}
          {{- $memory := printf "%dMi" (div (mul .Values.memoryMiB 5) 4) }}
          resources:
            requests: {cpu: {{ quote .Values.cpu }}, memory: {{ $memory }} }
            limits: {memory: {{ $memory }} }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            {{- range $name, $secret := .Values.secrets }}{{ if $secret }}
            - {name: {{ $name }}, mountPath: /etc/svcmap/{{ $name }}, readOnly: true}
            {{- end }}{{ end }}
            {{- if .Values.inventory.configMap }}
            - {name: inventory, mountPath: /etc/svcmap/inventory, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: scratch, emptyDir: {sizeLimit: {{ quote .Values.scratch }} }}
        {{- range $name, $secret := .Values.secrets }}{{ if $secret }}
        - {name: {{ $name }}, secret: {secretName: {{ quote $secret }}, defaultMode: 288}} # 0440
        {{- end }}{{ end }}
        {{- with .Values.inventory.configMap }}
        - {name: inventory, configMap: {name: {{ quote . }} }}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
