{{- if .Values.monitoring.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "ballast.fullname" . }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- merge (include "ballast.labels" (list . "monitoring") | fromYaml) .Values.monitoring.dashboard.labels | toYaml | nindent 4 }}
data:
  ballast.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
