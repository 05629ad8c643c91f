"""Binds through the API server."""

from scheduler.framework import Bind, BindResult, CreateBinding, Steps, View
from scheduler.objects.pod import Pod


class DefaultBinder(Bind):
    def bind(self, pod: Pod, view: View) -> Steps[BindResult]:
        result: BindResult = yield CreateBinding(pod, pod.node_name)
        return result
