# Fills each node to 60% of measured CPU use before it starts on the next.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: ballast
    plugins:
      score:
        enabled:
          - name: TargetLoadPacking
        # These two go by requests, and would pull the other way.
        disabled:
          - name: NodeResourcesFit
          - name: NodeResourcesBalancedAllocation
    pluginConfig:
      - name: TargetLoadPacking
        args:
          targetUtilization: 60
          metricProvider:
            type: Prometheus
            address: http://prometheus-operated.monitoring.svc:9090
