# A small cluster, as `kubectl get nodes,pods -o yaml` would show it, less the fields that play no part.
# Try: ballast explain report --cluster examples/explain/cluster.yaml
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: vm-1, labels: {ballast/physical-host: host-1}}
    status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}
  - apiVersion: v1
    kind: Node
    metadata: {name: vm-2, labels: {ballast/physical-host: host-1}}
    status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}
  - apiVersion: v1
    kind: Node
    metadata: {name: vm-3, labels: {ballast/physical-host: host-2}}
    spec: {taints: [{key: dedicated, value: batch, effect: NoSchedule}]}
    status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: cache, namespace: default}
    spec:
      nodeName: vm-1
      containers: [{name: main, image: redis, resources: {requests: {cpu: 4500m, memory: 8Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: search, namespace: default}
    spec:
      nodeName: vm-2
      containers: [{name: main, image: solr, resources: {requests: {cpu: "6", memory: 16Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: report, namespace: default}
    spec:
      schedulerName: ballast
      containers: [{name: main, image: python, resources: {requests: {cpu: "4", memory: 4Gi}}}]
