apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: ballast
    plugins:
      multiPoint:
        enabled:
          - name: TenantIsolation
    pluginConfig:
      - name: TenantIsolation
        args:
          tenantLabel: example.com/tenant
