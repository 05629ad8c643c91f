{{- if .Values.flowSchema.enabled -}}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ include "ballast.fullname" . }}-lease
  labels:
    {{- include "ballast.labels" (list . "scheduler") | nindent 4 }}
spec:
  # Ahead of the built-in schemas for service accounts, which would queue renewals with Bindings.
  matchingPrecedence: 150
  priorityLevelConfiguration:
    name: leader-election
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: {{ include "ballast.fullname" . }}
            namespace: {{ .Release.Namespace }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [{{ include "ballast.leaseNamespace" . | quote }}]
          verbs: [create, get, update]
{{- end }}
