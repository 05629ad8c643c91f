{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
{{- $rules := tpl ($.Files.Get "files/alerts.yaml") $ | fromYamlArray }}
{{- $names := list }}
{{- $kept := list }}
{{- range $rule := $rules }}
{{- $names = append $names $rule.alert }}
{{- $applies := or $.Values.labeller.provider (not (hasPrefix "BallastLabeller" $rule.alert)) }}
{{- if and $applies (not (has $rule.alert $.Values.monitoring.prometheusRule.disabled)) }}
{{- $kept = append $kept $rule }}
{{- end }}
{{- end }}
{{- range .disabled }}
{{- if not (has . $names) }}
{{- fail (printf "monitoring.prometheusRule.disabled: no alert is named %s. The alerts are %s." . (join ", " $names)) }}
{{- end }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "ballast.fullname" $ }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- merge (include "ballast.labels" (list $ "monitoring") | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: ballast
      rules:
        {{- toYaml $kept | nindent 8 }}
{{- end }}
{{- end }}
