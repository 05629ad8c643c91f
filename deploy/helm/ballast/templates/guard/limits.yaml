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
{{- $_ := set $ours "message" "Ballast may change only the guard's address" }}
{{ include "ballast.limitUpdates" (merge (dict
  "group" "discovery.k8s.io" "resource" "endpointslices" "checks" (append $sameMetadata "object.?ports == oldObject.?ports")
) $ours) }}
{{- if include "ballast.guard.needsEndpoints" . }}
{{ include "ballast.limitUpdates" (merge (dict "group" "" "resource" "endpoints" "checks" $sameMetadata) $ours) }}
{{- end }}
{{- end }}
