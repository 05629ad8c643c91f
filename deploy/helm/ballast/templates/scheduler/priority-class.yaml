{{- if not .Values.priorityClassName -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "ballast.fullname" . }}
  labels:
    {{- include "ballast.labels" (list . "scheduler") | nindent 4 }}
value: 1000000000
description: Ballast's own pods, which no workload that they place should displace.
{{- end }}
