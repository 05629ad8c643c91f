# Prefix of every object's name. By default the release's name, with "-ballast" added if it lacks that.
fullnameOverride: ""

image:
  # Host and path that hold both images, such as registry.example.com/platform.
  registry: ""
  repository: ballast
  # By default the chart's appVersion. A digest wins over a tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
# Such as [{name: registry-login}].
imagePullSecrets: []

# A KubeSchedulerConfiguration v1. Changing it restarts the pods.
config:
  apiVersion: kubescheduler.config.k8s.io/v1
  kind: KubeSchedulerConfiguration
  leaderElection:
    leaderElect: true
  profiles:
    - schedulerName: ballast

plugins:
  # pip requirements, installed each time a pod starts. Dependencies are not followed, so list those the image lacks.
  packages: []
  # A Secret whose keys become pip's environment, such as PIP_INDEX_URL.
  pipSecret: ""

# One leads and the others stand by, each on a node of its own.
replicas: 2
logFormat: json
resources:
  requests:
    cpu: 500m
    memory: 512Mi
  limits:
    memory: 2Gi
# An existing PriorityClass. By default the chart makes one with the highest value open to users.
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Replaces the default, which keeps replicas on different nodes and, where it can, hosts and zones.
affinity: {}
podLabels: {}
podAnnotations: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# More ClusterRole rules, for plugins that watch other kinds.
extraRules: []

# A webhook that keeps other schedulers from racing with Ballast for the same room. See docs/guarantees.md.
guard:
  enabled: true
  # Counts and logs what it would refuse, and admits it.
  observeOnly: false
  # The API server must be able to reach this port of the pods.
  port: 10360

flowSchema:
  # Keeps lease renewals from queueing behind Bindings in the API server.
  enabled: true

gangs:
  # Installs the PodGroup definition. Leave it off if scheduler-plugins has installed one. Uninstalling keeps it.
  installCRD: false

# A CronJob of `ballast rebalance --apply`, which evicts pods to repair the audit's findings. See docs/commands.md.
rebalance:
  enabled: false
  schedule: "17 * * * *"
  # In each run.
  maxEvictions: 10
  readyTimeoutSeconds: 300
  # Also moves pods that have an emptyDir, whose data is lost.
  deleteEmptyDirData: false
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
    limits:
      memory: 2Gi
  # More ClusterRole rules, to list the kinds that other plugins watch.
  extraRules: []

# Keeps each Node's physical host label right.
labeller:
  # vsphere, proxmox, openstack, kubevirt, libvirt, aws, gcp, label, static, or another package's. Off while empty.
  provider: ""
  # Holds the provider's credentials. Its keys become environment variables, and files in /etc/ballast/provider.
  existingSecret: ""
  # Settings that are not secret, as NAME: value.
  env: {}
  # PEM certificates that the provider's API is checked against.
  caBundle: ""
  # For `static`, such as {esx-1: [node-a, node-b]}. A change needs no restart.
  hosts: {}
  # For `label`: the Node label to copy.
  sourceLabel: ""
  label: ballast/physical-host
  # Seconds between inventories. 0 leaves it to the provider, which is 30 for most.
  interval: 0
  image:
    repository: ballast-labeller
    tag: ""
    digest: ""
  resources:
    requests:
      cpu: 50m
      memory: 256Mi
    limits:
      memory: 1Gi
  podLabels: {}
  podAnnotations: {}
  serviceAccount:
    # For workload identity.
    annotations: {}
  webhook:
    # Labels a Node as it is created. A failure never refuses the Node.
    enabled: false
    certManager:
      # If false, the labeller makes its own certificate when it starts.
      enabled: false
      # By default a self-signed Issuer.
      issuerRef: {}

monitoring:
  # These two need the Prometheus Operator. Their labels must be ones that your Prometheus selects.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  prometheusRule:
    enabled: false
    labels: {}
    # Names of alerts to leave out.
    disabled: []
    # How long a pod may wait before BallastPodsWaiting fires.
    pendingSeconds: 900
    # The same for a gang and BallastGangWaiting.
    gangPendingSeconds: 1800
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# Which scheduling features a namespace's pods may use, by policy name. See docs/policies.md.
policies: {}
