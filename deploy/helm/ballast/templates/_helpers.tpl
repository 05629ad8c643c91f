{{/* Short enough that the longest suffix still fits in 63 characters. */}}
{{- define "ballast.fullname" -}}
{{- $byRelease := contains "ballast" .Release.Name | ternary .Release.Name (printf "%s-ballast" .Release.Name) -}}
{{- .Values.fullnameOverride | default $byRelease | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/* The helpers below that take a list want the root context, then a component's name. */}}
{{- define "ballast.selector" -}}
app.kubernetes.io/name: ballast
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "ballast.labels" -}}
{{ include "ballast.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{/* Takes the root context, then an image's values. */}}
{{- define "ballast.image" -}}
{{- $root := first . -}}
{{- $image := last . -}}
{{- $name := list $root.Values.image.registry $image.repository | compact | join "/" -}}
{{- if $image.digest -}}
{{ $name }}@{{ $image.digest }}
{{- else -}}
{{ $name }}:{{ $image.tag | default $root.Values.image.tag | default $root.Chart.AppVersion }}
{{- end -}}
{{- end }}

{{/* What every pod of the chart has. None of them may wait for Ballast to be placed. */}}
{{- define "ballast.podDefaults" -}}
schedulerName: default-scheduler
priorityClassName: {{ .Values.priorityClassName | default (include "ballast.fullname" .) }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
nodeSelector:
  {{- merge (dict) .Values.nodeSelector (dict "kubernetes.io/os" "linux") | toYaml | nindent 2 }}
{{- with .Values.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What every container has. Takes the root context, then an image's values. */}}
{{- define "ballast.containerDefaults" -}}
image: {{ include "ballast.image" . | quote }}
imagePullPolicy: {{ (first .).Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* Patient, since a busy process that is killed only comes back to more work. */}}
{{- define "ballast.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: metrics}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 150
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  timeoutSeconds: 10
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}

{{/* A service account, bound to the ClusterRole of the same name. Takes the root, the name, annotations, a component. */}}
{{- define "ballast.account" -}}
{{- $root := first . -}}
{{- $name := index . 1 -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $root.Release.Namespace }}
  labels:
    {{- include "ballast.labels" . | nindent 4 }}
  {{- with index . 2 }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "ballast.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $root.Release.Namespace }}
{{- end }}

{{/*
RBAC cannot limit an update to one field, but an admission policy can. This one holds a service account, and nobody
else, to the CEL `checks` on one resource. Takes a dict of root, component, account, group, resource, checks, message,
and `creates` if the checks hold for new objects too.
*/}}
{{- define "ballast.limitUpdates" -}}
{{- $name := printf "%s-%s" .account .resource -}}
{{- $labels := include "ballast.labels" (list .root .component) -}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [{{ if .creates }}CREATE, {{ end }}UPDATE], apiGroups: [{{ quote .group }}], apiVersions: [v1], resources: [{{ .resource }}]}
  matchConditions:
    - name: this-account-only
      expression: request.userInfo.username == 'system:serviceaccount:{{ .root.Release.Namespace }}:{{ .account }}'
  validations:
    {{- range .checks }}
    - expression: {{ toRawJson . }}
      reason: Forbidden
      message: {{ quote $.message }}
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}

{{- define "ballast.leaseName" -}}
{{- dig "leaderElection" "resourceName" "" .Values.config | default "ballast" -}}
{{- end }}

{{- define "ballast.leaseNamespace" -}}
{{- dig "leaderElection" "resourceNamespace" "" .Values.config | default .Release.Namespace -}}
{{- end }}

{{/* The parts of a pod that runs with the scheduler's configuration and plugins. */}}
{{- define "ballast.installPlugins" -}}
{{- if .Values.plugins.packages }}
initContainers:
  - name: install-plugins
    {{- include "ballast.containerDefaults" (list . .Values.image) | nindent 4 }}
    # --no-deps: nothing is fetched that was not listed, and the image's locked versions stay in force.
    command: [python3, -m, pip, install, --no-deps, --no-cache-dir, --upgrade, --target, /opt/plugins, --]
    args:
      {{- toYaml .Values.plugins.packages | nindent 6 }}
    {{- with .Values.plugins.pipSecret }}
    envFrom:
      - secretRef:
          name: {{ . }}
    {{- end }}
    resources:
      {{- toYaml .Values.resources | nindent 6 }}
    volumeMounts:
      - {name: plugins, mountPath: /opt/plugins}
      - {name: tmp, mountPath: /tmp}
      {{- with .Values.extraVolumeMounts }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
{{- end }}
{{- end }}

{{- define "ballast.volumes" -}}
volumes:
  - name: config
    configMap:
      name: {{ include "ballast.fullname" . }}
  - {name: tmp, emptyDir: {}}
  {{- if .Values.plugins.packages }}
  - {name: plugins, emptyDir: {}}
  {{- end }}
  {{- with .Values.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
