# Three hosts, and a Deployment with two of its three replicas on the first.
# Try: ballast audit --cluster examples/audit/cluster.yaml
apiVersion: v1
kind: NodeList
items:
  - metadata: {name: vm-1, labels: {ballast/physical-host: host-1}}
    status: &room {allocatable: {cpu: "2", memory: 8Gi, pods: "110"}}
  - metadata: {name: vm-2, labels: {ballast/physical-host: host-1}}
    status: *room
  - metadata: {name: vm-3, labels: {ballast/physical-host: host-2}}
    status: *room
  - metadata: {name: vm-4, labels: {ballast/physical-host: host-3}}
    status: *room
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: api-5d9c, uid: api}
spec:
  replicas: 3
  selector: {matchLabels: {app: api, pod-template-hash: 5d9c}}
---
apiVersion: v1
kind: PodList
items:
  - metadata: &metadata
      name: api-5d9c-a
      labels: {app: api, pod-template-hash: 5d9c}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-5d9c, uid: api, controller: true}]
    spec: &spec
      nodeName: vm-1
      schedulerName: ballast
      containers: [{name: main, image: api, resources: {requests: {cpu: 1500m}}}]
    status: &ready {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - metadata: {<<: *metadata, name: api-5d9c-b}
    spec: {<<: *spec, nodeName: vm-2}
    status: *ready
  - metadata: {<<: *metadata, name: api-5d9c-c}
    spec: {<<: *spec, nodeName: vm-3}
    status: *ready
# An empty list says that the cluster has none.
---
{apiVersion: v1, kind: ServiceList, items: []}
---
{apiVersion: v1, kind: LimitRangeList, items: []}
---
{apiVersion: policy/v1, kind: PodDisruptionBudgetList, items: []}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClassList, items: []}
