# Four workers that start together, in one zone.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: training
  annotations:
    ballast/topology-required: topology.kubernetes.io/zone
spec:
  minMember: 4
---
apiVersion: batch/v1
kind: Job
metadata:
  name: training
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      labels:
        scheduling.x-k8s.io/pod-group: training
    spec:
      schedulerName: ballast
      restartPolicy: Never
      containers:
        - name: worker
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: "1"}
