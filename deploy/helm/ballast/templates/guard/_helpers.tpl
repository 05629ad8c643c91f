{{- define "ballast.guard.name" -}}
{{ include "ballast.fullname" . }}-guard
{{- end }}
