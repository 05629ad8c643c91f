{{- /* The pod, or the pod template, in OBJECT. dyn() lets one expression serve every kind. */}}
{{- $pod := "OBJECT == null ? dyn({}) : request.kind.kind == 'Pod' ? dyn(OBJECT) : request.kind.kind == 'CronJob' ? dyn(OBJECT).spec.jobTemplate.spec.template : dyn(OBJECT).spec.template" }}
{{- range $key, $policy := .Values.policies }}
{{- $name := printf "%s-policy-%s" (include "ballast.fullname" $) $key }}
{{- $labels := include "ballast.labels" (list $ "policy") }}

{{- /* From here on, every setting that is present is a list of allowed values. */}}
{{- $allowed := omit $policy "mode" "namespaceSelector" "nodeName" }}
{{- if not (dig "nodeName" true $policy) }}
{{- $_ := set $allowed "nodeName" list }}
{{- end }}
{{- if and (or (hasKey $allowed "nodeLabels") (hasKey $allowed "antiAffinityKeys")) (not (hasKey $allowed "annotations")) }}
{{- $_ := set $allowed "affinityAnnotation" list }}
{{- end }}
{{- if not $allowed }}
{{- fail (printf "policies.%s limits nothing. Give it a rule, such as schedulerNames or nodeName: false." $key) }}
{{- end }}
{{- $rules := list }}
{{- range $.Files.Get "files/policy-rules.yaml" | fromYamlArray }}
{{- if hasKey $allowed .setting }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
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
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ list "kube-system" $.Release.Namespace | uniq | toJson }}
    # Templates are checked too, so that the person who applies a workload sees the answer, not only its controller.
    resourceRules:
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods, replicationcontrollers]}
      - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [daemonsets, deployments, replicasets, statefulsets]}
      - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [cronjobs, jobs]}
  matchConditions:
    - name: not-a-mirror-of-a-static-pod
      expression: "!('system:nodes' in request.userInfo.groups)"
  variables:
    - name: pod
      expression: {{ replace "OBJECT" "object" $pod | quote }}
    - name: before
      expression: {{ replace "OBJECT" "oldObject" $pod | quote }}
    - name: path
      expression: "request.kind.kind == 'Pod' ? '' : request.kind.kind == 'CronJob' ? 'spec.jobTemplate.spec.template.' : 'spec.template.'"
    # Anyone can write an owner reference, so the caller must also hold the DaemonSet controller's cluster-wide right.
    - name: daemon
      expression: >-
        request.kind.kind == 'DaemonSet'
        || object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet')
        && authorizer.group('apps').resource('daemonsets').subresource('status').check('update').allowed()
    {{- /* An update answers only for what it adds, so older objects can still be labelled, scaled and deleted. */}}
    {{- range $rules }}
    - name: {{ .name }}Before
      expression: {{ replace "POD" "variables.before" .uses | toRawJson }}
    - name: {{ .name }}
      expression: {{ printf "%s.filter(used, !(used in %s) && !(used in variables.%sBefore))" (replace "POD" "variables.pod" .uses) (get $allowed .setting | toJson) .name | toRawJson }}
    {{- end }}
  validations:
    {{- range $rules }}
    {{- $values := get $allowed .setting }}
    {{- $hint := empty $values | ternary "" (printf " (allowed: %s)" (join ", " $values)) }}
    - expression: size(variables.{{ .name }}) == 0
      reason: Forbidden
      {{- /* For when messageExpression fails, as it does if it comes to the authorizer, which it may not use. */}}
      message: {{ printf "%s is limited by scheduling policy %s%s" .field $key $hint | quote }}
      messageExpression: {{ printf "variables.path + '%s: scheduling policy %s does not allow ' + variables.%s.map(used, string(used)).join(', ') + %s" .field $key .name (toJson $hint) | toRawJson }}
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
  validationActions: [{{ title $policy.mode }}, Audit]
  matchResources:
    namespaceSelector:
      {{- toYaml $policy.namespaceSelector | nindent 6 }}
{{- end }}
