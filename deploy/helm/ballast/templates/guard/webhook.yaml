{{- if .Values.guard.enabled }}
{{- $name := include "ballast.guard.name" . }}
{{- $labels := include "ballast.labels" (list . "guard") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- $labels | nindent 4 }}
webhooks:
  - name: bindings.guard.ballast
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    # Other schedulers go on without Ballast.
    failurePolicy: Ignore
    timeoutSeconds: 1
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods/binding, bindings], scope: "*"}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ list "kube-system" .Release.Namespace | uniq | toJson }}
    # The leader adds caBundle, path and matchConditions.
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ .Release.Namespace }}
{{- end }}
