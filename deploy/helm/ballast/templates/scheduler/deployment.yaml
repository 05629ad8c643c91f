{{- $name := include "ballast.fullname" . -}}
{{- $selector := include "ballast.selector" (list . "scheduler") -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "ballast.labels" (list . "scheduler") | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if dig "leaderElection" "leaderElect" true .Values.config }}
    type: RollingUpdate
    # An extra pod would need an extra node, which a small cluster may not have.
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
    {{- else }}
    # With no lease, the old pod must be gone before the new one binds anything.
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "ballast.labels" (list . "scheduler") | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (toYaml .Values.config | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "ballast.podDefaults" . | nindent 6 }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  {{- $selector | nindent 18 }}
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range $key, $weight := dict "ballast/physical-host" 100 "topology.kubernetes.io/zone" 50 }}
            - weight: {{ $weight }}
              podAffinityTerm:
                topologyKey: {{ $key }}
                labelSelector:
                  matchLabels:
                    {{- $selector | nindent 20 }}
            {{- end }}
        {{- end }}
      {{- with include "ballast.installPlugins" . }}
      {{- . | trim | nindent 6 }}
      {{- end }}
      containers:
        - name: scheduler
          {{- include "ballast.containerDefaults" (list . .Values.image) | nindent 10 }}
          args:
            - run
            - --config=/etc/ballast/config.yaml
            - --listen=:10359
            - --log-format={{ .Values.logFormat }}
            {{- if .Values.guard.enabled }}
            - --guard-listen=[$(POD_IP)]:{{ .Values.guard.port }}
            - --guard-service={{ include "ballast.guard.name" . }}
            {{- if .Values.guard.observeOnly }}
            - --guard-observe-only
            {{- end }}
            {{- end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            {{- if .Values.plugins.packages }}
            - {name: PYTHONPATH, value: /opt/plugins}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 10359}
            {{- if .Values.guard.enabled }}
            - {name: guard, containerPort: {{ .Values.guard.port }}}
            {{- end }}
          {{- include "ballast.probes" . | nindent 10 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/ballast, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.plugins.packages }}
            - {name: plugins, mountPath: /opt/plugins, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      {{- include "ballast.volumes" . | trim | nindent 6 }}
