# Keeps off any node that runs a pod whose label `tier` is below 3.
apiVersion: v1
kind: Pod
metadata:
  name: reports
  labels: {tier: "7"}
  annotations:
    ballast/affinity: |
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchExpressions:
                - {key: tier, operator: Lt, values: ["3"]}
spec:
  schedulerName: ballast
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
