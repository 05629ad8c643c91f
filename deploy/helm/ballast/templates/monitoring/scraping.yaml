{{- $jobs := dict "scheduler" (include "ballast.fullname" .) }}
{{- if .Values.labeller.provider }}
{{- $_ := set $jobs "labeller" (include "ballast.labeller.name" .) }}
{{- end }}
{{- range $component, $job := $jobs }}
{{- $labels := include "ballast.labels" (list $ $component) }}
{{- $selector := include "ballast.selector" (list $ $component) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $job }}-metrics
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: metrics, port: {{ eq $component "scheduler" | ternary 10359 8080 }}, targetPort: metrics}
{{- with $.Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $job }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- merge (fromYaml $labels) .labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
      # The job tells Ballast's scheduler_* series from kube-scheduler's.
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ $job }}}
{{- end }}
{{- end }}
{{- end }}
