"""Plugins that object to nothing but take their time, so that the cluster changes in the middle of attempts."""

from scheduler.framework import Opinion, Pause, Permit, Review

_SECONDS = 0.1


class SlowReview(Review):
    """As an extender is."""

    def reviews(self, pod):
        return pod.labels.get("tier") != "front"

    def review(self, pod, nodes, view):
        yield Pause(_SECONDS)
        return Opinion()

    def review_victims(self, pod, victims, view):
        yield Pause(_SECONDS)
        return victims


class SlowPermit(Permit):
    def permit(self, pod, view):
        if pod.labels.get("app") != "web":
            yield Pause(10 * _SECONDS)
