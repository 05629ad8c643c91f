{{- /* Without these, Ballast could point its webhook at Secrets, make it fail closed, or join another Service. */}}
{{- if .Values.guard.enabled }}
{{- $ours := dict "root" . "account" (include "ballast.fullname" .) "component" "guard" }}
{{- $sameMetadata := list }}
{{- range list "labels" "annotations" "finalizers" "ownerReferences" }}
{{- $sameMetadata = append $sameMetadata (printf "object.metadata.?%s == oldObject.metadata.?%s" . .) }}
{{- end }}
{{- $sameWebhook := list
  "size(object.webhooks) == 1"
  "[object, oldObject].all(each, dyn(each.webhooks[0]).all(key, key in ['clientConfig', 'matchConditions'] || dyn(object.webhooks[0])[key] == dyn(oldObject.webhooks[0])[key]))"
  "['name', 'namespace', 'port'].all(key, dyn(object.webhooks[0].clientConfig.service)[key] == dyn(oldObject.webhooks[0].clientConfig.service)[key])"
}}
{{ include "ballast.limitUpdates" (merge (dict
  "group" "admissionregistration.k8s.io" "resource" "validatingwebhookconfigurations"
  "checks" (concat $sameMetadata $sameWebhook)
  "message" "Ballast may change only its webhook's caBundle, path and matchConditions"
) $ours) }}
{{- $name := include "ballast.guard.name" . }}
{{- $_ := set $ours "message" "Ballast may change only the guard's address" }}
{{- $_ = set $ours "creates" true }}
{{- /* What others have added to an object may stay, so that it cannot lock the leader out. */}}
{{- $nothingForeign := list
  (printf "has(object.metadata.ownerReferences) && object.metadata.ownerReferences.map(owner, [owner.apiVersion, owner.kind, owner.name]) == [['v1', 'Service', '%s']]" $name)
  "object.metadata.ownerReferences.all(owner, !has(owner.controller) && !has(owner.blockOwnerDeletion))"
}}
{{- range list "annotations" "finalizers" }}
{{- $nothingForeign = append $nothingForeign (printf "oldObject == null ? !has(object.metadata.%[1]s) : object.metadata.?%[1]s == oldObject.metadata.?%[1]s" .) }}
{{- end }}
{{- $labelled := "[%s].all(ours, ours.all(key, object.metadata.?labels[?key] == ours[?key]) && object.metadata.labels.all(key, key in ours || oldObject != null && object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]))" }}
{{- $slice := list
  (printf $labelled (dict "kubernetes.io/service-name" $name "endpointslice.kubernetes.io/managed-by" "ballast" | toJson))
  (printf "object.metadata.name == '%s-' + object.addressType.lowerAscii()" $name)
  (printf "has(object.ports) && object.ports.map(each, each.port) == [%d] || oldObject != null && object.?ports == oldObject.?ports" (int .Values.guard.port))
}}
{{ include "ballast.limitUpdates" (merge (dict
  "group" "discovery.k8s.io" "resource" "endpointslices" "checks" (concat $nothingForeign $slice)
) $ours) }}
{{- $unmirrored := printf $labelled (dict "endpointslice.kubernetes.io/skip-mirror" "true" | toJson) }}
{{ include "ballast.limitUpdates" (merge (dict
  "group" "" "resource" "endpoints" "checks" (append $nothingForeign $unmirrored)
) $ours) }}
{{- end }}
