{{- if .Values.rebalance.enabled }}
{{- $name := printf "%s-rebalance" (include "ballast.fullname" .) -}}
{{- $labels := include "ballast.labels" (list . "rebalance") -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  schedule: {{ quote .Values.rebalance.schedule }}
  # Two at once could each take a replica of one service.
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A run that stopped had a reason, and a retry would go past the cap.
      backoffLimit: 0
      activeDeadlineSeconds: {{ mul (add .Values.rebalance.readyTimeoutSeconds 120) (add1 .Values.rebalance.maxEvictions) }}
      template:
        metadata:
          labels:
            {{- $labels | nindent 12 }}
        spec:
          serviceAccountName: {{ $name }}
          restartPolicy: Never
          {{- /* Tidying up is not worth a preemption, so it gets no priority class. */}}
          {{- omit (include "ballast.podDefaults" . | fromYaml) "priorityClassName" | toYaml | nindent 10 }}
          {{- with include "ballast.installPlugins" . }}
          {{- . | trim | nindent 10 }}
          {{- end }}
          containers:
            - name: rebalance
              {{- include "ballast.containerDefaults" (list . .Values.image) | nindent 14 }}
              args:
                - rebalance
                - --apply
                - --config=/etc/ballast/config.yaml
                - --max-evictions={{ int .Values.rebalance.maxEvictions }}
                - --ready-timeout={{ int .Values.rebalance.readyTimeoutSeconds }}
                - --output=wide
                {{- if .Values.rebalance.deleteEmptyDirData }}
                - --delete-emptydir-data
                {{- end }}
              {{- if .Values.plugins.packages }}
              env:
                - {name: PYTHONPATH, value: /opt/plugins}
              {{- end }}
              resources:
                {{- toYaml .Values.rebalance.resources | nindent 16 }}
              volumeMounts:
                - {name: config, mountPath: /etc/ballast, readOnly: true}
                - {name: tmp, mountPath: /tmp}
                {{- if .Values.plugins.packages }}
                - {name: plugins, mountPath: /opt/plugins, readOnly: true}
                {{- end }}
                {{- with .Values.extraVolumeMounts }}
                {{- toYaml . | nindent 16 }}
                {{- end }}
          {{- include "ballast.volumes" . | trim | nindent 10 }}
{{- end }}
