{{- /* Without these, the right to patch would let the labeller taint Nodes, or point its webhook at Secrets. */}}
{{- if .Values.labeller.provider }}
{{- $name := include "ballast.labeller.name" . }}
{{- $label := .Values.labeller.label }}
{{- $sameNode := list
  "object.?spec == oldObject.?spec"
  "object.metadata.?annotations == oldObject.metadata.?annotations"
  "object.metadata.?finalizers == oldObject.metadata.?finalizers"
  "object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences"
  (printf "[object, oldObject].all(node, node.metadata.?labels.orValue({}).all(key, key == %s || object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]))" (toJson $label))
}}
{{ include "ballast.limitUpdates" (dict
  "root" . "account" $name "component" "labeller" "group" "" "resource" "nodes" "checks" $sameNode
  "message" (printf "the labeller may change only the label %s" $label)
) }}
{{- if include "ballast.labeller.ownCertificate" . }}
{{- $sameWebhook := list
  "size(object.webhooks) == 1"
  "size(dyn(object.webhooks[0])) == size(dyn(oldObject.webhooks[0]))"
  "dyn(object.webhooks[0]).all(key, key == 'clientConfig' || dyn(object.webhooks[0])[key] == dyn(oldObject.webhooks[0])[key])"
  "object.webhooks[0].clientConfig.?service == oldObject.webhooks[0].clientConfig.?service"
  "object.webhooks[0].clientConfig.?url == oldObject.webhooks[0].clientConfig.?url"
}}
{{ include "ballast.limitUpdates" (dict
  "root" . "account" $name "component" "labeller"
  "group" "admissionregistration.k8s.io" "resource" "mutatingwebhookconfigurations" "checks" $sameWebhook
  "message" "the labeller may change only its webhook's caBundle"
) }}
{{- end }}
{{- end }}
