{{- define "ballast.guard.name" -}}
{{ include "ballast.fullname" . }}-guard
{{- end }}

{{/* Before 1.34, an API server with --enable-aggregator-routing reads no EndpointSlice. */}}
{{- define "ballast.guard.needsEndpoints" -}}
{{ if semverCompare "<1.34.0-0" .Capabilities.KubeVersion.Version }}true{{ end }}
{{- end }}
