# Bin packing: fill the fullest node first, so that an autoscaler finds empty nodes to remove.
# Replicas may share a node. Give a service that must not the annotation `ballast/host-spread: required`.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: ballast
    plugins:
      score:
        enabled:
          - {name: NodeResourcesFit, weight: 2}
        # Each of these would draw pods to an emptier node.
        disabled:
          - name: PhysicalHostSpread
          - name: NodeResourcesBalancedAllocation
          - name: ImageLocality
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
            resources:
              - {name: cpu, weight: 1}
              - {name: memory, weight: 1}
              - {name: nvidia.com/gpu, weight: 3}
      # No default spreading. A pod's own constraints still count.
      - name: PodTopologySpread
        args:
          defaultingType: List
