from scheduler.kube.binding import IN_FLIGHT
from scheduler.service import pace as pacing
from scheduler.service.pace import FEWEST_IN_FLIGHT, PROMPT_SECONDS, SLICE_SECONDS, Pace

LATE = 2 * PROMPT_SECONDS


def asked_and_timed(seconds, times):
    pace = Pace()
    pace.make_way()
    for _ in range(times):
        pace.adjust(seconds)
    return pace


def test_it_is_flat_out_until_the_guard_is_asked():
    pace = Pace()
    pace.adjust(LATE)
    assert pace.limits() == (SLICE_SECONDS, IN_FLIGHT)


def test_it_is_flat_out_again_after_a_while(monkeypatch):
    monkeypatch.setattr(pacing, "MAKE_WAY_SECONDS", 0)
    assert asked_and_timed(LATE, 100).limits() == (SLICE_SECONDS, IN_FLIGHT)


def test_a_loop_that_answers_promptly_keeps_every_binding_in_flight():
    assert asked_and_timed(PROMPT_SECONDS, 100).limits() == (0, IN_FLIGHT)


def test_late_answers_shorten_the_line_and_never_stop_it():
    pace = asked_and_timed(PROMPT_SECONDS, 100)
    for _ in range(100):
        pace.adjust(LATE)
    assert pace.limits() == (0, FEWEST_IN_FLIGHT)
