"""A quick round. `make soak` runs a long one."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from plugins.node_resources import NodeResourcesFit
from plugins.preemption.allowances import Allowances
from scheduler.engine.binding import Binding
from scheduler.engine.guard import admissions
from scheduler.engine.guard.admissions import Admissions
from scheduler.engine.guard.clashes import Clashes
from tests.simulation.simulation import Simulation

SEEDS = range(40)


def test_no_invariant_is_broken_in_a_quick_round():
    totals = sum((Simulation(seed).run() for seed in SEEDS), Counter())
    assert totals.keys() >= {"CreateBinding", "ConfirmBinding", "Evict", "ApiCall", "restarts", "rests"}
    assert totals.keys() >= {"ReadPod", "admitted by the guard", "refused by the guard"}


def _never_bound(binding):
    yield from ()
    return False


@pytest.mark.parametrize(
    ("owner", "name", "fault", "complaint"),
    [
        (NodeResourcesFit, "filter", lambda *_: (), "breaks a rule: room"),
        (NodeResourcesFit, "wakes", frozenset(), "and waits|left undone"),
        (Binding, "_was_bound", _never_bound, "the ledger is wrong"),
        (Allowances, "_budgets_of", lambda *_: [], "overdraws"),
        (Clashes, "of", lambda *_: None, "admitted in spite of|is overfull"),
        (Admissions, "add", lambda *_: None, "is overfull"),
        (admissions, "SETTLE_SECONDS", 1e9, "have leaked"),
    ],
    ids=[
        *("no room check", "a missed wake", "a hold ended by an unclear error", "budgets overlooked"),
        *("a guard that admits all", "an admission that holds no room", "an admission that never ends"),
    ],
)
def test_a_fault_made_on_purpose_is_caught_with_its_seed(monkeypatch, owner, name, fault, complaint):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError, match=rf"(?s)({complaint}).*--replay \d+"):
        any(not Simulation(seed).run() for seed in SEEDS)


def test_a_seed_replays_the_same_whatever_the_hash_seed():
    script = "from tests.simulation.simulation import Simulation\nfor seed in range(8): Simulation(seed, print).run()"
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": hash_seed})
        for hash_seed in ("1", "2")
    )
    assert b"evict" in first
    assert first.splitlines() == second.splitlines()
