{{- if .Values.guard.enabled }}
{{- $name := include "ballast.guard.name" . }}
{{- $labels := include "ballast.labels" (list . "guard") -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
  {{- /* Before 1.34, an API server with --enable-aggregator-routing reads no EndpointSlice. */}}
  {{- if semverCompare "<1.34.0-0" .Capabilities.KubeVersion.Version }}
  annotations:
    ballast/needs-endpoints: "true"
  {{- end }}
# No selector, since standbys are Ready too. The leader makes the EndpointSlices, with its own address.
spec:
  ports:
    - {name: guard, port: 443, targetPort: {{ .Values.guard.port }}}
{{- end }}
