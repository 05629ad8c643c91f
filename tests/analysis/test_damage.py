"""Objects with a field that is wrong get an answer or a message, never a traceback. BALLAST_DAMAGE_SEEDS tries more."""

import json
import os
from pathlib import Path
from random import Random

import pytest

from scheduler.sandbox.manifests import workload
from tests.support.random_pods import random_pod
from tests.support.storage import claim

SAVED = Path(__file__).with_name("snapshot-v1.json")
SEEDS = range(int(os.environ.get("BALLAST_DAMAGE_SEEDS", 10)))
WRONG = (None, "", "text", -1, 0, 10**30, 1.5, True, [], [None], ["text"], {}, [{}], {"key": None})


def places_in(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places_in(inner)


def damaged(random, value, count):
    copy = json.loads(json.dumps(value))
    for parent, key in random.sample(list(places_in(copy)), count):
        parent[key] = random.choice(WRONG)
    return copy


@pytest.mark.parametrize("seed", SEEDS)
def test_a_damaged_manifest(command, file_of, seed):
    random = Random(seed)
    template = random_pod(random, "new", ["host-1-vm-1"], density=2)
    template["spec"] |= {"priorityClassName": "high", "runtimeClassName": None}
    kind = random.choice(("Deployment", "DaemonSet", "StatefulSet"))
    whole = [workload(kind, "new", 2, template, spec={"volumeClaimTemplates": [claim("data")]}), claim("shared")]
    for _ in range(5):
        reply = command("plan", "-f", file_of(damaged(random, whole, 1)), "--more=2", "--cluster", SAVED)
        assert reply.out or reply.refusal


@pytest.mark.parametrize("seed", SEEDS)
def test_a_damaged_cluster(command, seed):
    stdin = json.dumps(damaged(Random(seed), json.loads(SAVED.read_text()), 2)).encode()
    for question in ("explain report", "explain training-0", "audit", "rebalance", "plan --without-node=host-1-vm-1"):
        reply = command(*question.split(), "--cluster=-", stdin=stdin)
        assert reply.out or reply.refusal
    assert command("snapshot", "-o-", "--cluster=-", stdin=stdin).err
