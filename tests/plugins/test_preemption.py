from collections import Counter

import pytest

from plugins.preemption.dry_run import DryRun
from plugins.preemption.plugin import DefaultPreemption, PreemptionArgs
from scheduler.framework import CallError
from scheduler.framework.requests import Evict
from scheduler.sandbox.manifests import HOSTNAME_LABEL, ZONE_LABEL, node, nodes_on_hosts, pod, replicas_of, workload
from scheduler.sandbox.world import World, profile_with
from tests.support.rules import READY, TERMINATING, anti_affinity, budget


def running(name, on, cpu=2, priority=1, **fields):
    return pod(name, cpu, node=on, spec={"priority": priority}, **fields)


def urgent(name="urgent", cpu=4, priority=10, **spec):
    return pod(name, cpu, spec={"priority": priority, **spec})


def test_only_as_many_victims_as_needed_are_taken_and_the_least_important_first():
    world = World(
        node("n1", 6), running("a", "n1", priority=1), running("b", "n1", priority=3), running("c", "n1", priority=2)
    )
    world.put(urgent()).run()
    assert world.evicted == ["a", "c"]
    assert world.status("urgent").nominated_node == "n1"
    assert world.bound == {}
    assert world.finish_evictions().run().bound == {"urgent": "n1"}
    assert len(world.notices("a", "Preempted")) == 1


@pytest.mark.parametrize("spec", [{"priority": 1}, {"preemptionPolicy": "Never"}, {"cpu": 5}])
def test_nothing_is_evicted_for_a_pod_that_may_not_or_would_still_not_fit(spec):
    world = World(node("n1", 4), running("a", "n1", 4), urgent(**spec)).run()
    assert world.evicted == []
    assert world.status("urgent").nominated_node == ""


def test_nothing_is_evicted_where_a_higher_priority_would_still_be_in_the_way():
    world = World(node("n1", 4), running("low", "n1"), running("high", "n1", priority=50), urgent()).run()
    assert world.evicted == []


def test_freed_room_is_kept_for_the_preemptor():
    world = World(node("n1", 4), running("a", "n1"), running("b", "n1"), urgent()).run()
    world.delete("Pod", "a").put(pod("newcomer", 2, spec={"priority": 1})).run(30)
    assert world.bound == {}
    assert world.delete("Pod", "b").run().bound == {"urgent": "n1"}


def test_a_higher_priority_takes_room_that_is_kept_for_a_nominee():
    world = World(node("n1", 4), running("a", "n1", 4), urgent()).run()
    world.put(urgent("more-urgent", priority=20)).run().finish_evictions().run(30)
    assert world.bound == {"more-urgent": "n1"}
    assert world.evicted == ["a"]
    assert world.status("urgent").nominated_node == ""


def test_a_preemptor_evicts_once_however_slowly_its_victim_goes():
    world = World(
        node("n1", 4), node("n2", 4), running("a", "n1", 4), running("b", "n2", 4, priority=2), urgent()
    ).run()
    for round_ in range(5):
        world.put(pod(f"noise-{round_}", None, node="n2")).delete("Pod", f"noise-{round_}").run(400)
    assert world.evicted == ["a"]


def test_room_left_over_by_one_preemption_serves_the_next_preemptor():
    nodes = [node(f"n{n}", 4) for n in range(30)]
    world = World(*nodes, *(running(f"v{n}", f"n{n}", 4) for n in range(30)))
    world.put(*(urgent(f"urgent-{n}", 1) for n in range(8))).run()
    assert len(world.evicted) == 2
    assert len(world.finish_evictions().run().bound) == 8


def test_a_failed_eviction_frees_the_nomination_and_is_tried_again():
    world = World(node("n1", 4), running("a", "n1", 4), urgent()).run()
    world.reply(world.open_calls(Evict)[0], CallError("refused"))
    assert world.view.soft_holds == {}
    assert "refused" in world.message("urgent")
    assert world.run(100).evicted == ["a"]
    assert "whose eviction failed" in world.message("urgent")
    assert world.run(30).evicted == ["a", "a"]


def test_a_nomination_in_a_pods_status_is_honoured_after_a_restart():
    victim = running("a", "n1", 4, metadata=TERMINATING)
    nominee = pod("urgent", 4, spec={"priority": 10}, status={"nominatedNodeName": "n1"})
    world = World(node("n1", 4), node("n2", 4), victim, running("b", "n2", 4, priority=0), nominee).run()
    assert world.evicted == []
    assert world.delete("Pod", "a").run().bound == {"urgent": "n1"}


def test_another_schedulers_nomination_keeps_its_room():
    theirs = pod("theirs", 4, scheduler="default-scheduler", status={"nominatedNodeName": "n1"})
    world = World(node("n1", 4), theirs, pod("ours", 1)).run()
    assert world.bound == {}
    assert world.delete("Pod", "theirs").run().bound == {"ours": "n1"}


def test_no_victim_is_taken_on_a_node_that_anti_affinity_forbids():
    world = World(
        node("n1", 4, zone="a"),
        node("n2", 4, zone="b"),
        node("n3", 1, zone="a"),
        running("on-1", "n1", 4, priority=0),
        running("on-2", "n2", 4, priority=5),
        running("foe", "n3", 1, priority=99, labels={"app": "foe"}),
        urgent(affinity=anti_affinity({"app": "foe"}, ZONE_LABEL)),
    ).run()
    assert world.evicted == ["on-2"]


def test_a_pod_that_repels_the_preemptor_is_evicted_although_there_is_room():
    foe = running("foe", "n1", 1, labels={"app": "foe"})
    world = World(node("n1", 8), foe, running("other", "n1", 1, priority=0))
    assert world.put(urgent(affinity=anti_affinity({"app": "foe"}, HOSTNAME_LABEL))).run().evicted == ["foe"]


def test_among_many_nodes_the_lowest_priority_and_fewest_victims_win():
    world = World(*(node(f"n{n}", 4) for n in range(200)))
    for n in range(200):
        world.put(*(running(f"v{n}-{k}", f"n{n}", priority=2 if n % 2 else 3) for k in range(2)))
    world.delete("Pod", "v77-0", "v77-1").put(running("single", "n77", 4, priority=2))
    assert world.put(urgent()).run().evicted == ["single"]


def two_nodes(pdb, **fields):
    protected = [running(name, "n1", labels={"app": "db"}) for name in ("db-0", "db-1")]
    others = [running(name, "n2", priority=5) for name in ("x", "y")]
    return World(node("n1", 4), node("n2", 4), *protected, *others, pdb, urgent(), **fields).run()


def test_each_victim_spends_from_the_budget():
    assert two_nodes(budget("db", {"app": "db"}, allowed=1)).evicted == ["x", "y"]


def test_a_pod_already_counted_as_disrupted_spends_nothing():
    pdb = budget("db", {"app": "db"}, allowed=1, disruptedPods={"db-0": "2027-01-01T00:00:00Z"})
    assert two_nodes(pdb).evicted == ["db-0", "db-1"]


@pytest.mark.parametrize("labels", [None, {"a": "b"}])
def test_an_empty_selector_covers_its_whole_namespace(labels):
    unprotected = running("free", "n2", 4, priority=5, namespace="other")
    world = World(node("n1", 4), node("n2", 4), running("kept", "n1", 4, labels=labels), unprotected)
    assert world.put(budget("all", {}, allowed=0), urgent()).run().evicted == ["free"]


def replicas(count, allowed, **status):
    pods = [running(f"db-{n}", f"n{n}", 4, labels={"app": "db"}, status=READY) for n in range(count)]
    return [*(node(f"n{n}", 4) for n in range(count)), *pods, budget("db", {"app": "db"}, allowed, **status)]


def test_a_budget_is_never_broken_and_the_pod_wakes_when_it_has_room():
    world = World(*replicas(2, allowed=0), urgent()).run(30)
    assert world.evicted == []
    assert "PodDisruptionBudgets" in world.message("urgent")
    assert len(world.change("PodDisruptionBudget", "db", status={"disruptionsAllowed": 1}).run().evicted) == 1


def test_best_effort_breaks_a_budget_only_as_a_last_resort():
    def profile():
        return profile_with(DefaultPreemption(PreemptionArgs(disruption_budgets="BestEffort")))

    assert len(World(*replicas(2, allowed=0), urgent(), profile=profile()).run().evicted) == 1
    assert two_nodes(budget("db", {"app": "db"}, allowed=0), profile=profile()).evicted == ["x", "y"]


def test_budget_spent_by_preemptions_in_flight_counts_until_its_status_catches_up():
    world = World(*replicas(4, allowed=1), urgent("first"), urgent("second")).run()
    assert len(world.evicted) == 1
    assert len(world.finish_evictions().run(30).evicted) == 1


def test_a_status_that_shows_only_some_of_the_evictions_is_not_believed():
    world = World(*replicas(4, allowed=2, currentHealthy=4), *(urgent(f"u{n}") for n in range(3))).run()
    world.finish_evictions().change("PodDisruptionBudget", "db", status={"disruptionsAllowed": 1, "currentHealthy": 3})
    assert len(world.run(30).evicted) == 2


def test_victims_within_the_budget_are_found_where_sparing_by_importance_would_break_it():
    world = World(
        node("n1", 5),
        budget("db", {"app": "db"}, allowed=1),
        running("plain", "n1", 1, priority=5),
        running("db-small", "n1", 1, priority=3, labels={"app": "db"}),
        running("db-large", "n1", 3, priority=2, labels={"app": "db"}),
        urgent(),
    ).run()
    assert world.evicted == ["db-large", "plain"]


def test_a_budget_that_recovers_to_the_same_status_can_be_spent_again():
    world = World(*replicas(3, allowed=1, currentHealthy=3), node("small", 1), urgent("first")).run().finish_evictions()
    world.change("PodDisruptionBudget", "db", status={"disruptionsAllowed": 0, "currentHealthy": 2}).run(2)
    world.put(running("db-new", "small", 1, labels={"app": "db"}, status=READY))
    world.change("PodDisruptionBudget", "db", status={"disruptionsAllowed": 1, "currentHealthy": 3})
    assert len(world.put(urgent("second")).run().evicted) == 2


def test_an_edit_that_leaves_a_budgets_status_behind_gives_it_no_room():
    world = World(*replicas(3, allowed=1, currentHealthy=3), urgent("first")).run().finish_evictions()
    world.change("PodDisruptionBudget", "db", metadata={"labels": {"team": "a"}})
    assert len(world.put(urgent("second")).run(30).evicted) == 1


@pytest.mark.parametrize(("mode", "budgets"), [("Respect", 1), ("BestEffort", None)])
def test_an_eviction_says_whether_it_has_a_budget_to_keep(mode, budgets):
    profile = profile_with(DefaultPreemption(PreemptionArgs(disruption_budgets=mode)))
    world = World(*replicas(1, allowed=1), urgent(), profile=profile).run()
    assert [request.budgets for request in world.requests(Evict)] == [budgets]


def full(nodes):
    names = [each["metadata"]["name"] for each in nodes]
    return [*nodes, *(running(f"on-{name}", name, 4) for name in names)]


@pytest.mark.parametrize("hosts", [[8, 4, 3], [30, 4, 3]], ids=["every node is tried", "the search stops early"])
@pytest.mark.parametrize("seed", range(3))
def test_replicas_that_preempt_spread_across_hosts(hosts, seed):
    db = workload("StatefulSet", "db", 3, urgent("db"))
    world = World(*full(nodes_on_hosts(hosts, cpu=4)), db, *replicas_of(db), seed=seed).run().finish_evictions().run()
    assert Counter(name.partition("-vm")[0] for name in world.bound.values()) == {"host-1": 1, "host-2": 1, "host-3": 1}


def test_spreading_does_not_cost_a_victim_of_a_higher_priority():
    db = workload("StatefulSet", "db", 2, urgent("db"))
    world = World(*full(nodes_on_hosts([2], cpu=4)), node("n", 4, host="other"), running("dear", "n", 4, priority=5))
    assert world.put(db, *replicas_of(db)).run().evicted == ["on-host-1-vm-1", "on-host-1-vm-2"]


@pytest.mark.parametrize("others", [1, 40])
def test_a_pod_that_is_terminating_anyway_is_waited_for(others):
    going = running("going", "n", 4, priority=5, metadata=TERMINATING)
    world = World(node("n", 4), going, *full([node(f"n{n}", 4) for n in range(others)]), urgent()).run(30)
    assert world.delete("Pod", "going").run().bound == {"urgent": "n"}
    assert world.evicted == []


@pytest.mark.parametrize(("grace", "patience"), [(30, 90), (86_400, 360)])
def test_a_pod_that_is_stuck_terminating_is_given_up_on(grace, patience):
    stuck = pod("stuck", 4, node="n1", metadata=TERMINATING, spec={"terminationGracePeriodSeconds": grace})
    world = World(node("n1", 4), stuck, *full([node("n2", 4)]), urgent())
    assert world.run(patience - 1).evicted == []
    assert world.run(2).evicted == ["on-n2"]


def test_a_victim_gets_its_whole_grace_period_before_the_nomination_ends():
    slow = pod("slow", 4, node="n1", spec={"terminationGracePeriodSeconds": 1000})
    world = World(node("n1", 4), slow, urgent()).run()
    world.reply(world.open_calls(Evict)[0], None)
    assert world.change("Pod", "slow", metadata=TERMINATING).run(1059).status("urgent").nominated_node == "n1"
    assert world.run(2).status("urgent").nominated_node == ""
    assert "stuck Terminating" in world.message("urgent")
    assert world.delete("Pod", "slow").run(2).bound == {"urgent": "n1"}
    assert not world.view.immovable


def test_a_victim_that_cannot_be_deleted_is_passed_over():
    world = World(node("n1", 4), running("protected", "n1", 4, priority=0), *full([node("n2", 4)]), urgent()).run()
    world.reply(world.open_calls(Evict)[0], CallError("denied by policy"))
    assert world.run(2).finish_evictions().run().bound == {"urgent": "n2"}
    assert world.evicted == ["on-n2", "protected"]


def test_an_eviction_whose_reply_was_lost_still_counts_once_it_is_seen():
    world = World(*full([node("n1", 4)]), node("n2", 4), running("dear", "n2", 4, priority=5), urgent()).run()
    world.reply(world.open_calls(Evict)[0], CallError("no reply"))
    assert world.change("Pod", "on-n1", metadata=TERMINATING).run(5).status("urgent").nominated_node == "n1"
    assert world.evicted == ["on-n1"]


def fourth_of_three_zones():
    """It can go nowhere, and every node has a pod of a lower priority."""
    nodes = nodes_on_hosts([20] * 3, zones=3)
    template = pod("db", spec={"priority": 9, "affinity": anti_affinity({"app": "db"}, ZONE_LABEL)})
    db = workload("StatefulSet", "db", 4, template)
    return World(*full(nodes), db, *replicas_of(db)[:3]).run().put(replicas_of(db)[3])


def test_no_dry_run_is_made_where_no_lower_pod_has_to_do_with_the_objection(monkeypatch):
    world, rows = fourth_of_three_zones(), []
    monkeypatch.setattr(DryRun, "on", lambda _, row: rows.append(row))
    assert "would not help" in world.run().message("db-3")
    assert world.delete("Pod", "on-host-1-vm-1").run(30).attempts("db-3") == 1
    assert rows == []


def step(world):
    world.instructions += world.engine.step()
    return world


def test_a_search_is_not_repeated_for_an_unrelated_change_while_it_paused():
    world = fourth_of_three_zones()
    assert step(world).attempts("db-3") == 0
    assert world.put(running("unrelated", "host-1-vm-1", 1)).run(30).attempts("db-3") == 1


def test_a_change_that_helps_while_a_search_pauses_is_not_missed():
    world = step(fourth_of_three_zones())
    assert "db-3" in world.delete("Pod", "db-0").run(30).bound
