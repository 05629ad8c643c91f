{{- if .Values.guard.enabled }}
{{- $name := include "ballast.guard.name" . }}
{{- $labels := include "ballast.labels" (list . "guard") -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- $labels | nindent 4 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [services]
    resourceNames: [{{ $name }}]
    verbs: [get]
  # With resourceNames, `create` allows server-side apply of those names, and no POST.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [{{ $name }}-ipv4, {{ $name }}-ipv6]
    verbs: [get, create, patch]
  - apiGroups: [""]
    resources: [endpoints]
    resourceNames: [{{ $name }}]
    verbs: [get, create, patch]
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels:
    {{- $labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "ballast.fullname" $ }}
    namespace: {{ $.Release.Namespace }}
{{- end }}
{{- end }}
