{{- if has (include "ballast.leaseName" .) (list "kube-scheduler" "kube-controller-manager") }}
{{- fail "config.leaderElection.resourceName names a Lease of Kubernetes itself. Remove it, or choose another name." }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (not (dig "leaderElection" "leaderElect" true .Values.config)) }}
{{- fail "config.leaderElection.leaderElect is false, so every replica would bind pods. Turn it on, or set replicas to 1." }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "ballast.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "ballast.labels" (list . "scheduler") | nindent 4 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
