# Helm values: helm upgrade ballast deploy/helm/ballast -n ballast-system --reuse-values -f examples/policies/tenants.yaml
policies:
  tenants:
    mode: deny
    namespaceSelector:
      matchLabels:
        example.com/tier: tenant
    priorityClasses: [standard]
    tolerations: [example.com/spot]
    nodeLabels: [kubernetes.io/os, topology.kubernetes.io/zone]
    antiAffinityKeys: [ballast/physical-host]
    schedulerNames: [ballast]
    nodeName: false
    annotations: [ballast/host-spread]
