# Three hosts with unequal numbers of nodes, so that an even spread over nodes is an uneven one over hosts.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    labels: {ballast/physical-host: host-1, topology.kubernetes.io/zone: zone-a}
  - role: worker
    labels: {ballast/physical-host: host-1, topology.kubernetes.io/zone: zone-a}
  - role: worker
    labels: {ballast/physical-host: host-2, topology.kubernetes.io/zone: zone-a}
  - role: worker
    labels: {ballast/physical-host: host-3, topology.kubernetes.io/zone: zone-b}
