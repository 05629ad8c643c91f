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

flowSchema:
  # Keeps lease renewals from queueing behind Bindings in the API server.
  enabled: true
