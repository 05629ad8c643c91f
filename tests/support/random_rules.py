"""Random selectors, taints, affinity and spread constraints. The vocabulary is small, so that rules often meet."""

from scheduler.sandbox.manifests import HOST_LABEL, HOSTNAME_LABEL, ZONE_LABEL

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

NAMESPACES = ("team-a", "team-b", "team-c")
ZONES = ("zone-1", "zone-2", "zone-3")
NODE_LABELS = {
    ZONE_LABEL: ZONES,
    HOST_LABEL: ("host-1", "host-2", "host-3", "host-4"),
    "rack": ("r1", "r2", "r3", ""),
    "disk": ("ssd", "hdd"),
    "cores": ("4", "16", "064", "1_0", "many"),
}
POD_LABELS = {"app": ("web", "db", "cache", "queue"), "tier": ("front", "back", "")}
NAMESPACE_LABELS = {"env": ("prod", "test"), "shared": ("yes",)}
TOPOLOGY_KEYS = (HOSTNAME_LABEL, ZONE_LABEL, HOST_LABEL, "rack")
_TAINT_KEYS = ("dedicated", "spot", "node.kubernetes.io/unschedulable")
_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule")


def chance(random, probability):
    return random.random() < probability


def some(random, choices, fewest=1, most=2):
    return random.sample(list(choices), random.randint(fewest, min(most, len(choices))))


def several(random, make, most=2):
    """Usually one."""
    return [make() for _ in range(1 if chance(random, 0.6) else random.randint(1, most))]


def sometimes(random, **fields):
    """Each field is a probability and a function that makes its value."""
    return {name: make() for name, (probability, make) in fields.items() if chance(random, probability)}


def random_namespace_name(random):
    return random.choices(NAMESPACES, (4, 1, 1))[0]


def random_labels(random, vocabulary, presence=0.85):
    return {key: random.choice(values) for key, values in vocabulary.items() if chance(random, presence)}


def random_requirement(random, vocabulary):
    key = random.choice(list(vocabulary))
    operator = random.choice(("In", "In", "In", "NotIn", "Exists", "DoesNotExist"))
    values = {"values": some(random, vocabulary[key])} if operator in ("In", "NotIn") else {}
    return {"key": key, "operator": operator, **values}


def random_selector(random, vocabulary=POD_LABELS):
    if chance(random, 0.06):
        return {}
    key = next(iter(vocabulary))
    labels = {"matchLabels": {key: random.choice(vocabulary[key])}}
    expressions = {"matchExpressions": several(random, lambda: random_requirement(random, vocabulary))}
    return random.choice((labels, labels, labels, expressions, labels | expressions))


def random_taints(random):
    taints = {(random.choice(_TAINT_KEYS[:2]), random.choice(_EFFECTS)): random.choice(("", "a")) for _ in range(2)}
    return [{"key": key, "effect": effect, "value": value} for (key, effect), value in some(random, taints.items())]


def random_toleration(random):
    effect = sometimes(random, effect=(0.5, lambda: random.choice(_EFFECTS)))
    if chance(random, 0.15):
        return {"operator": "Exists", **effect}
    value = {"value": random.choice(("", "a"))}
    how = random.choice(({"operator": "Exists"}, {"operator": "Equal", **value}, value))
    return {"key": random.choice(_TAINT_KEYS), **how, **effect}


def random_node_term(random, node_names):
    def requirement():
        if chance(random, 0.8):
            return random_requirement(random, NODE_LABELS)
        bound = random.choice(("4", "9", "16", "50", "50", "1_0"))  # The last is no integer, which spoils its term.
        return {"key": "cores", "operator": random.choice(("Gt", "Lt")), "values": [bound]}

    def fields():
        name = random.choice(node_names)
        return [{"key": "metadata.name", "operator": random.choice(("In", "NotIn")), "values": [name]}]

    return sometimes(random, matchExpressions=(0.9, lambda: several(random, requirement)), matchFields=(0.15, fields))


def random_node_affinity(random, node_names):
    def required():
        return {"nodeSelectorTerms": several(random, lambda: random_node_term(random, node_names), 3)}

    def wish():
        return {"weight": random.randint(1, 100), "preference": random_node_term(random, node_names)}

    return sometimes(random, **{REQUIRED: (0.55, required), PREFERRED: (0.6, lambda: several(random, wish, 3))})


def random_pod_term(random):
    term = sometimes(
        random,
        labelSelector=(0.96, lambda: random_selector(random)),
        namespaces=(0.2, lambda: some(random, NAMESPACES)),
        namespaceSelector=(0.25, lambda: random_selector(random, NAMESPACE_LABELS)),
    )
    if "labelSelector" in term and chance(random, 0.15):
        term[random.choice(("matchLabelKeys", "mismatchLabelKeys"))] = ["revision"]
    return {"topologyKey": random.choices(TOPOLOGY_KEYS, (4, 2, 2, 1))[0], **term}


def random_pod_affinity(random):
    def wishes():
        wished = several(random, lambda: {"weight": random.randint(1, 100), "podAffinityTerm": random_pod_term(random)})
        return wished * 2 if chance(random, 0.1) else wished

    def required():
        return several(random, lambda: random_pod_term(random))

    return sometimes(random, **{REQUIRED: (0.55, required), PREFERRED: (0.6, wishes)})


def random_spread_constraints(random):
    kinds = [(key, strength) for key in TOPOLOGY_KEYS for strength in ("DoNotSchedule", "ScheduleAnyway")]
    constraints = []
    for key, strength in some(random, kinds, most=3):
        optional = sometimes(
            random,
            labelSelector=(0.95, lambda: random_selector(random)),
            minDomains=(0.25 * (strength == "DoNotSchedule"), lambda: random.randint(1, 5)),
            nodeAffinityPolicy=(0.4, lambda: random.choice(("Honor", "Ignore"))),
            nodeTaintsPolicy=(0.5, lambda: random.choice(("Honor", "Ignore"))),
        )
        if "labelSelector" in optional and chance(random, 0.2):
            optional["matchLabelKeys"] = ["revision"]
        skew = random.choice((1, 1, 1, 2, 3))
        constraints.append({"topologyKey": key, "whenUnsatisfiable": strength, "maxSkew": skew, **optional})
    return constraints
