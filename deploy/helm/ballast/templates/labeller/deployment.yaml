{{- with .Values.labeller }}
{{- if .provider }}
{{- $name := include "ballast.labeller.name" $ }}
{{- $certManager := and .webhook.enabled .webhook.certManager.enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "ballast.labels" (list $ "labeller") | nindent 4 }}
spec:
  # Labels stay as they are while it is down, so it needs no standby.
  replicas: 1
  selector:
    matchLabels:
      {{- include "ballast.selector" (list $ "labeller") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "ballast.labels" (list $ "labeller") | fromYaml) .podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/ca-bundle" (sha256sum .caBundle)) .podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "ballast.podDefaults" $ | nindent 6 }}
      containers:
        - name: labeller
          {{- include "ballast.containerDefaults" (list $ .image) | nindent 10 }}
          args:
            - labeller
            - --provider={{ .provider }}
            - --label={{ .label }}
            {{- with .interval }}
            - --interval={{ . }}
            {{- end }}
            # Every address, of both IP families.
            - --listen-address=
            - --metrics-port=8080
            {{- if eq .provider "static" }}
            - --hosts-file=/etc/ballast/config/hosts.yaml
            {{- end }}
            {{- if eq .provider "label" }}
            - --source-label={{ .sourceLabel }}
            {{- end }}
            {{- if .caBundle }}
            - --ca-bundle=/etc/ballast/config/ca.crt
            {{- end }}
            {{- if .webhook.enabled }}
            - --webhook-port=9443
            - {{ ternary "--webhook-cert-dir=/etc/ballast/webhook" (printf "--webhook-configuration=%s" $name) $certManager }}
            {{- end }}
          {{- with .env }}
          env:
            {{- range $variable, $value := . }}
            - {name: {{ quote $variable }}, value: {{ quote $value }}}
            {{- end }}
          {{- end }}
          {{- with .existingSecret }}
          envFrom:
            - secretRef:
                name: {{ quote . }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            {{- if .webhook.enabled }}
            - {name: webhook, containerPort: 9443}
            {{- end }}
          {{- include "ballast.probes" $ | nindent 10 }}
          resources:
            {{- toYaml .resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/ballast/config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .existingSecret }}
            - {name: provider, mountPath: /etc/ballast/provider, readOnly: true}
            {{- end }}
            {{- if $certManager }}
            - {name: webhook, mountPath: /etc/ballast/webhook, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        # In memory, since the webhook's key is written here.
        - {name: tmp, emptyDir: {medium: Memory}}
        {{- with .existingSecret }}
        - {name: provider, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if $certManager }}
        - {name: webhook, secret: {secretName: {{ $name }}-webhook}}
        {{- end }}
{{- end }}
{{- end }}
