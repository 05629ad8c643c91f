{{- define "ballast.labeller.name" -}}
{{ include "ballast.fullname" . }}-labeller
{{- end }}

{{/* Not empty if the labeller makes its webhook's certificate itself. */}}
{{- define "ballast.labeller.ownCertificate" -}}
{{- if and .Values.labeller.webhook.enabled (not .Values.labeller.webhook.certManager.enabled) }}true{{ end -}}
{{- end }}
