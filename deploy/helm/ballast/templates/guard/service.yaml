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
# No selector, since standbys are Ready too. The leader enters its own address.
spec:
  ports:
    - {name: guard, port: 443, targetPort: {{ .Values.guard.port }}}
{{- range $family := list "IPv4" "IPv6" }}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: {{ $name }}-{{ lower $family }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
    kubernetes.io/service-name: {{ $name }}
    endpointslice.kubernetes.io/managed-by: ballast
addressType: {{ $family }}
ports:
  - {name: guard, port: {{ $.Values.guard.port }}, protocol: TCP}
{{- end }}
{{- if include "ballast.guard.needsEndpoints" . }}
---
apiVersion: v1
kind: Endpoints
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
    endpointslice.kubernetes.io/skip-mirror: "true"
{{- end }}
{{- end }}
