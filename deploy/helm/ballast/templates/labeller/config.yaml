{{- with .Values.labeller }}
{{- if .provider }}
{{- if and (eq .provider "static") (not .hosts) }}
{{- fail "labeller.provider is static, so labeller.hosts must list each host's nodes, such as {esx-1: [node-a, node-b]}." }}
{{- end }}
{{- if and (eq .provider "label") (not .sourceLabel) }}
{{- fail "labeller.provider is label, so labeller.sourceLabel must name the Node label to copy." }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "ballast.labeller.name" $ }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "ballast.labels" (list $ "labeller") | nindent 4 }}
data:
  hosts.yaml: |
    {{- toYaml .hosts | nindent 4 }}
  ca.crt: {{ quote .caBundle }}
{{- end }}
{{- end }}
