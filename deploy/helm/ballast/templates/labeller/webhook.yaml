{{- if and .Values.labeller.provider .Values.labeller.webhook.enabled }}
{{- $name := include "ballast.labeller.name" . }}
{{- $labels := include "ballast.labels" (list . "labeller") }}
{{- $certManager := .Values.labeller.webhook.certManager -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  selector:
    {{- include "ballast.selector" (list . "labeller") | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- $labels | nindent 4 }}
  {{- if $certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: label-node.labeller.ballast
    admissionReviewVersions: [v1]
    sideEffects: None
    # A Node that arrives unlabelled is labelled seconds later, so nothing is worth refusing it for.
    failurePolicy: Ignore
    timeoutSeconds: 1
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [nodes]}
    # caBundle is left to cert-manager or to the labeller.
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ .Release.Namespace }}
        path: /label-node
{{- if $certManager.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  secretName: {{ $name }}-webhook
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  issuerRef:
    {{- $certManager.issuerRef | default (dict "kind" "Issuer" "name" $name) | toYaml | nindent 4 }}
{{- if not $certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
{{- end }}
