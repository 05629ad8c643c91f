apiVersion: v1
kind: Namespace
metadata:
  name: ballast-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: ballast/templates/scheduler/priority-class.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: ballast
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
value: 1000000000
description: Ballast's own pods, which no workload that they place should displace.

---
# Source: ballast/templates/scheduler/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ballast
  namespace: ballast-system
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  # A replica that cannot start must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ballast
      app.kubernetes.io/instance: "ballast"
      app.kubernetes.io/component: scheduler

---
# Source: ballast/templates/scheduler/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ballast
  namespace: ballast-system
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
---
# Source: ballast/templates/scheduler/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: ballast
  namespace: ballast-system
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
    profiles:
    - schedulerName: ballast

---
# Source: ballast/templates/guard/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ballast-guard
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [ballast-guard]
    verbs: [get, update]
---
# Source: ballast/templates/scheduler/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ballast
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, replicationcontrollers, services]
    verbs: [get, list, watch]
  # Preemption deletes its victims, or evicts those that have a disruption budget.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/binding, pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # A volume that waits for its first consumer is bound by the scheduler.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
# Source: ballast/templates/guard/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ballast-guard
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ballast-guard
subjects:
  - kind: ServiceAccount
    name: ballast
    namespace: ballast-system
---
# Source: ballast/templates/scheduler/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ballast
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ballast
subjects:
  - kind: ServiceAccount
    name: ballast
    namespace: ballast-system
---
# Source: ballast/templates/guard/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ballast-guard
  namespace: ballast-system
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [services]
    resourceNames: [ballast-guard]
    verbs: [get]
  # With resourceNames, `create` allows server-side apply of those names, and no POST.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [ballast-guard-ipv4, ballast-guard-ipv6]
    verbs: [get, create, patch]
  - apiGroups: [""]
    resources: [endpoints]
    resourceNames: [ballast-guard]
    verbs: [get, create, patch]
---
# Source: ballast/templates/scheduler/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ballast-lease
  namespace: ballast-system
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["ballast"]
    verbs: [get, list, watch, update]
---
# Source: ballast/templates/guard/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ballast-guard
  namespace: ballast-system
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ballast-guard
subjects:
  - kind: ServiceAccount
    name: ballast
    namespace: ballast-system

---
# Source: ballast/templates/scheduler/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ballast-lease
  namespace: ballast-system
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ballast-lease
subjects:
  - kind: ServiceAccount
    name: ballast
    namespace: ballast-system

---
# Source: ballast/templates/guard/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: ballast-guard
  namespace: ballast-system
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
# No selector, since standbys are Ready too. The leader makes the EndpointSlices, with its own address.
spec:
  ports:
    - {name: guard, port: 443, targetPort: 10360}

---
# Source: ballast/templates/monitoring/scraping.yaml
apiVersion: v1
kind: Service
metadata:
  name: ballast-metrics
  namespace: ballast-system
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
  ports:
    - {name: metrics, port: 10359, targetPort: metrics}

---
# Source: ballast/templates/scheduler/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ballast
  namespace: ballast-system
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    # An extra pod would need an extra node, which a small cluster may not have.
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: ballast
      app.kubernetes.io/instance: "ballast"
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/component: scheduler
        app.kubernetes.io/instance: ballast
        app.kubernetes.io/name: ballast
        app.kubernetes.io/version: 0.1.0
      annotations:
        checksum/config: 25454ae06dd0c6a2a65a58519ef3a2c78bc6eec480874bed8e8faf703c5b6fdb
    spec:
      serviceAccountName: ballast
      schedulerName: default-scheduler
      priorityClassName: ballast
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: ballast
                  app.kubernetes.io/instance: "ballast"
                  app.kubernetes.io/component: scheduler
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: ballast/physical-host
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: ballast
                    app.kubernetes.io/instance: "ballast"
                    app.kubernetes.io/component: scheduler
            - weight: 50
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: ballast
                    app.kubernetes.io/instance: "ballast"
                    app.kubernetes.io/component: scheduler
      containers:
        - name: scheduler
          image: "ballast:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          args:
            - run
            - --config=/etc/ballast/config.yaml
            - --listen=:10359
            - --log-format=json
            - --guard-listen=[$(POD_IP)]:10360
            - --guard-service=ballast-guard
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: metrics, containerPort: 10359}
            - {name: guard, containerPort: 10360}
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
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 500m
              memory: 512Mi
          volumeMounts:
            - {name: config, mountPath: /etc/ballast, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap:
            name: ballast
        - {name: tmp, emptyDir: {}}

---
# Source: ballast/templates/guard/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: ballast-guard
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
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
          values: ["kube-system","ballast-system"]
    # The leader adds caBundle, path and matchConditions.
    clientConfig:
      service:
        name: ballast-guard
        namespace: ballast-system

---
# Source: ballast/templates/scheduler/flow-schema.yaml
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: ballast-lease
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/version: "0.1.0"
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
            name: ballast
            namespace: ballast-system
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: ["ballast-system"]
          verbs: [create, get, update]

---
# Source: ballast/templates/guard/limits.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ballast-validatingwebhookconfigurations
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [UPDATE], apiGroups: ["admissionregistration.k8s.io"], apiVersions: [v1], resources: [validatingwebhookconfigurations]}
  matchConditions:
    - name: this-account-only
      expression: request.userInfo.username == 'system:serviceaccount:ballast-system:ballast'
  validations:
    - expression: "object.metadata.?labels == oldObject.metadata.?labels"
      reason: Forbidden
      message: "Ballast may change only its webhook's caBundle, path and matchConditions"
    - expression: "object.metadata.?annotations == oldObject.metadata.?annotations"
      reason: Forbidden
      message: "Ballast may change only its webhook's caBundle, path and matchConditions"
    - expression: "object.metadata.?finalizers == oldObject.metadata.?finalizers"
      reason: Forbidden
      message: "Ballast may change only its webhook's caBundle, path and matchConditions"
    - expression: "object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences"
      reason: Forbidden
      message: "Ballast may change only its webhook's caBundle, path and matchConditions"
    - expression: "size(object.webhooks) == 1"
      reason: Forbidden
      message: "Ballast may change only its webhook's caBundle, path and matchConditions"
    - expression: "[object, oldObject].all(each, dyn(each.webhooks[0]).all(key, key in ['clientConfig', 'matchConditions'] || dyn(object.webhooks[0])[key] == dyn(oldObject.webhooks[0])[key]))"
      reason: Forbidden
      message: "Ballast may change only its webhook's caBundle, path and matchConditions"
    - expression: "['name', 'namespace', 'port'].all(key, dyn(object.webhooks[0].clientConfig.service)[key] == dyn(oldObject.webhooks[0].clientConfig.service)[key])"
      reason: Forbidden
      message: "Ballast may change only its webhook's caBundle, path and matchConditions"
---
# Source: ballast/templates/guard/limits.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ballast-endpointslices
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE, UPDATE], apiGroups: ["discovery.k8s.io"], apiVersions: [v1], resources: [endpointslices]}
  matchConditions:
    - name: this-account-only
      expression: request.userInfo.username == 'system:serviceaccount:ballast-system:ballast'
  validations:
    - expression: "has(object.metadata.ownerReferences) && object.metadata.ownerReferences.map(owner, [owner.apiVersion, owner.kind, owner.name]) == [['v1', 'Service', 'ballast-guard']]"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
    - expression: "object.metadata.ownerReferences.all(owner, !has(owner.controller) && !has(owner.blockOwnerDeletion))"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
    - expression: "oldObject == null ? !has(object.metadata.annotations) : object.metadata.?annotations == oldObject.metadata.?annotations"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
    - expression: "oldObject == null ? !has(object.metadata.finalizers) : object.metadata.?finalizers == oldObject.metadata.?finalizers"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
    - expression: "[{\"endpointslice.kubernetes.io/managed-by\":\"ballast\",\"kubernetes.io/service-name\":\"ballast-guard\"}].all(ours, ours.all(key, object.metadata.?labels[?key] == ours[?key]) && object.metadata.labels.all(key, key in ours || oldObject != null && object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]))"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
    - expression: "object.metadata.name == 'ballast-guard-' + object.addressType.lowerAscii()"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
    - expression: "has(object.ports) && object.ports.map(each, each.port) == [10360] || oldObject != null && object.?ports == oldObject.?ports"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
---
# Source: ballast/templates/guard/limits.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ballast-endpoints
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [endpoints]}
  matchConditions:
    - name: this-account-only
      expression: request.userInfo.username == 'system:serviceaccount:ballast-system:ballast'
  validations:
    - expression: "has(object.metadata.ownerReferences) && object.metadata.ownerReferences.map(owner, [owner.apiVersion, owner.kind, owner.name]) == [['v1', 'Service', 'ballast-guard']]"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
    - expression: "object.metadata.ownerReferences.all(owner, !has(owner.controller) && !has(owner.blockOwnerDeletion))"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
    - expression: "oldObject == null ? !has(object.metadata.annotations) : object.metadata.?annotations == oldObject.metadata.?annotations"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
    - expression: "oldObject == null ? !has(object.metadata.finalizers) : object.metadata.?finalizers == oldObject.metadata.?finalizers"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
    - expression: "[{\"endpointslice.kubernetes.io/skip-mirror\":\"true\"}].all(ours, ours.all(key, object.metadata.?labels[?key] == ours[?key]) && object.metadata.labels.all(key, key in ours || oldObject != null && object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]))"
      reason: Forbidden
      message: "Ballast may change only the guard's address"
---
# Source: ballast/templates/guard/limits.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ballast-validatingwebhookconfigurations
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: ballast-validatingwebhookconfigurations
  validationActions: [Deny]
---
# Source: ballast/templates/guard/limits.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ballast-endpointslices
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: ballast-endpointslices
  validationActions: [Deny]
---
# Source: ballast/templates/guard/limits.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ballast-endpoints
  labels:
    app.kubernetes.io/name: ballast
    app.kubernetes.io/instance: "ballast"
    app.kubernetes.io/component: guard
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: ballast-endpoints
  validationActions: [Deny]
