{{- if .Values.labeller.provider -}}
{{- $name := include "ballast.labeller.name" . -}}
{{ include "ballast.account" (list . $name .Values.labeller.serviceAccount.annotations "labeller") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "ballast.labels" (list . "labeller") | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  {{- if include "ballast.labeller.ownCertificate" . }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, patch]
  {{- end }}
{{- end }}
