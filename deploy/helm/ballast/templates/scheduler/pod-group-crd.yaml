{{- if .Values.gangs.installCRD }}
# The fields of the PodGroup of scheduler-plugins, so that operators which create those need no change.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.x-k8s.io
  labels:
    {{- include "ballast.labels" (list . "scheduler") | nindent 4 }}
  annotations:
    # Removing the definition would delete every PodGroup.
    helm.sh/resource-policy: keep
spec:
  group: scheduling.x-k8s.io
  scope: Namespaced
  names: {kind: PodGroup, listKind: PodGroupList, plural: podgroups, singular: podgroup, shortNames: [pg, pgs]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: MinMember, type: integer, jsonPath: .spec.minMember}
        - {name: Running, type: integer, jsonPath: .status.running}
        - {name: Succeeded, type: integer, jsonPath: .status.succeeded}
        - {name: Failed, type: integer, jsonPath: .status.failed}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Pods that start together. They name it in the label scheduling.x-k8s.io/pod-group.
          type: object
          properties:
            spec:
              type: object
              properties:
                minMember:
                  description: No member is bound unless this many can run at once.
                  type: integer
                  format: int32
                  minimum: 1
                minResources:
                  description: Ballast does not read this. It tries the members themselves.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                scheduleTimeoutSeconds:
                  description: Ballast does not read this. No member waits half placed.
                  type: integer
                  format: int32
            status:
              type: object
              properties:
                phase: {type: string}
                running: {type: integer, format: int32}
                succeeded: {type: integer, format: int32}
                failed: {type: integer, format: int32}
                occupiedBy: {type: string}
                scheduleStartTime: {type: string, format: date-time}
{{- end }}
