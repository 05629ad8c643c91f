# Each rule lists, as a CEL expression over POD, the values of one field that a policy's `setting` must allow.
# POD is a pod or a pod template. `variables.daemon` is true for a DaemonSet, and for a pod that its controller creates.
- name: priorityClass
  setting: priorityClasses
  field: spec.priorityClassName
  uses: >-
    [POD.?spec.?priorityClassName.orValue('')].filter(name, name != '')

# Left out are the tolerations that the API server's admission plugins and the DaemonSet controller add.
- name: tolerations
  setting: tolerations
  field: spec.tolerations
  uses: >-
    POD.?spec.?tolerations.orValue([])
    .map(t, {'key': string(t.?key.orValue('(every taint)')), 'effect': string(t.?effect.orValue(''))})
    .filter(t, !(t.effect == 'NoExecute' && t.key in ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable']))
    .filter(t, !(t.effect == 'NoSchedule' && (
    t.key == 'node.kubernetes.io/memory-pressure'
    || t.key in ['node.kubernetes.io/disk-pressure', 'node.kubernetes.io/pid-pressure',
    'node.kubernetes.io/unschedulable', 'node.kubernetes.io/network-unavailable'] && variables.daemon
    || t.key.contains('/') && !t.key.contains('kubernetes.io/')
    && (POD.spec.containers + POD.spec.?initContainers.orValue([]))
    .exists(c, c.?resources.?limits[?t.key].orValue('0') != '0'))))
    .map(t, t.key)

- name: nodeSelector
  setting: nodeLabels
  field: spec.nodeSelector
  uses: >-
    POD.?spec.?nodeSelector.orValue({}).map(key, key)

# The DaemonSet controller pins each pod by metadata.name. Joining and splitting flattens, which CEL in 1.30 cannot.
- name: nodeAffinity
  setting: nodeLabels
  field: spec.affinity.nodeAffinity
  uses: >-
    (POD.?spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([])
    + POD.?spec.?affinity.?nodeAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(p, p.preference))
    .map(term, (term.?matchExpressions.orValue([]) + term.?matchFields.orValue([])).map(e, string(e.key)).join(' '))
    .join(' ').split(' ')
    .filter(key, key != '' && !(key == 'metadata.name' && variables.daemon))

- name: antiAffinity
  setting: antiAffinityKeys
  field: spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution
  uses: >-
    POD.?spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([])
    .map(term, term.topologyKey).filter(key, key != 'kubernetes.io/hostname')

# A DaemonSet's pod leaves a scheduler no choice, so it may stay with the default one.
- name: schedulerName
  setting: schedulerNames
  field: spec.schedulerName
  uses: >-
    [POD.?spec.?schedulerName.orValue('')].filter(name, name != '' && !(name == 'default-scheduler' && variables.daemon))

- name: nodeName
  setting: nodeName
  field: spec.nodeName
  uses: >-
    [POD.?spec.?nodeName.orValue('')].filter(name, name != '')

- name: annotations
  setting: annotations
  field: metadata.annotations
  uses: >-
    POD.?metadata.?annotations.orValue({}).filter(key, key.startsWith('ballast/'))

# CEL cannot read the terms in this annotation, so it would be a way round the rules on affinity.
- name: affinityAnnotation
  setting: affinityAnnotation
  field: metadata.annotations
  uses: >-
    POD.?metadata.?annotations.orValue({}).filter(key, key == 'ballast/affinity')
