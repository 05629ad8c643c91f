apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "ballast.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "ballast.labels" (list . "scheduler") | nindent 4 }}
spec:
  maxUnavailable: 1
  # A replica that cannot start must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "ballast.selector" (list . "scheduler") | nindent 6 }}
