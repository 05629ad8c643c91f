"""Rounds over several servers with the default timings, on a simulated clock."""

import math
from concurrent.futures import Future
from itertools import pairwise

import pytest

from scheduler.hosts import Provider, threads
from scheduler.hosts.provider import REQUEST_TIMEOUT_SECONDS
from scheduler.hosts.reconciler import least_rest
from scheduler.objects.errors import UserError


class Simulation:
    """Each server takes its number of seconds to answer, or to fail if it is the one called `dead`."""

    def __init__(self, monkeypatch, **seconds):
        self.now, self.seconds, self.ends, self.asked = 0, seconds, {}, []
        self.servers = threads.Servers(seconds, str)
        monkeypatch.setattr(threads, "in_background", self._start)
        monkeypatch.setattr(threads, "wait", self._wait)

    def _start(self, read):
        call, name = Future(), read()
        self.asked.append(name)
        self.ends[call] = (self.now + self.seconds[name], name, self.now)
        return call

    def _wait(self, calls, timeout):
        self._advance(min(max((self.ends[call][0] for call in calls), default=0), self.now + (timeout or math.inf)))

    def _advance(self, until):
        self.now = max(self.now, until)
        for call, (end, name, asked_at) in self.ends.items():
            if end <= self.now and not call.done():
                if name == "dead":
                    call.set_exception(TimeoutError())
                else:
                    call.set_result([(name, asked_at)])

    def rounds(self, count=10):
        """For each: how long it took, when it ended, and the time of the state that it heard from each server."""
        for _ in range(count):
            started = self.now
            heard = dict(self.servers.read()[0])
            took = self.now - started
            yield took, self.now, heard
            self._advance(
                max(self.now + least_rest(Provider.interval, took, answered=True), started + Provider.interval)
            )


@pytest.mark.parametrize("own", [1, 12, 24])
@pytest.mark.parametrize("other", [{}, {"slow": 20}, {"slow": 45}, {"hung": math.inf}, {"dead": 30}, {"dead": 61}])
def test_a_migration_shows_within_a_minute_whatever_another_server_does(monkeypatch, own, other):
    rounds = list(Simulation(monkeypatch, healthy=own, **other).rounds())
    # At worst, the machine moves just after the state that one round heard, and shows at the end of the next.
    assert max(ended - heard["healthy"] for (_, _, heard), (_, ended, _) in pairwise(rounds)) < 60


def test_a_dead_server_holds_up_only_the_first_round(monkeypatch):
    rounds = Simulation(monkeypatch, healthy=1, dead=REQUEST_TIMEOUT_SECONDS).rounds(4)
    assert [took for took, _, _ in rounds] == [threads.PATIENCE_SECONDS, 1, 1, 1]


def test_a_server_that_hangs_is_reported_and_not_asked_twice(monkeypatch):
    simulation = Simulation(monkeypatch, healthy=1, hung=math.inf)
    assert [simulation.servers.read()[1] for _ in range(3)] == [["hung: no answer yet"]] * 3
    assert simulation.asked.count("hung") == 1


def test_a_server_that_is_always_slow_is_heard_in_every_round_after_the_first(monkeypatch):
    rounds = Simulation(monkeypatch, healthy=1, slow=28).rounds(4)
    assert ["slow" in heard for _, _, heard in rounds] == [False, True, True, True]


@pytest.mark.parametrize(("took", "answered", "rest"), [(0, True, 2), (8, True, 8), (1, False, 29), (90, False, 2)])
def test_a_slow_or_failing_provider_is_given_a_rest(took, answered, rest):
    assert least_rest(30, took, answered=answered) == rest


def test_it_is_an_error_when_no_server_answers():
    with pytest.raises(UserError, match=r"a: ValueError.*b: ValueError"):
        threads.Servers(["a", "b"], int).read()
