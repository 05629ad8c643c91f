# kube-scheduler's scores at kube-scheduler's weights, plus spreading across physical hosts.
# Balance also counts each extended resource that a pod asks for, such as its GPUs.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: ballast
    plugins:
      # Setting a weight makes all scores add up, in place of Ballast's tiers.
      score:
        enabled:
          - {name: PhysicalHostSpread, weight: 5}
          - {name: TaintToleration, weight: 3}
          - {name: NodeAffinity, weight: 2}
          - {name: PodTopologySpread, weight: 2}
          - {name: InterPodAffinity, weight: 2}
          - {name: NodeResourcesFit, weight: 1}
          - {name: NodeResourcesBalancedAllocation, weight: 1}
          - {name: ImageLocality, weight: 1}
        # Remove these lines to keep GPUs from being stranded, as Ballast does by default.
        disabled:
          - name: Fragmentation
