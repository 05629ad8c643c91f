"""The Python API, for programs such as autoscalers. See docs/python-api.md."""

from pathlib import Path

from scheduler.analysis.what_if import Outcome, WhatIf
from scheduler.cli.inputs import find_inputs
from scheduler.objects.errors import UserError
from scheduler.objects.pod import Pod

__all__ = ["Outcome", "Pod", "UserError", "WhatIf", "load_cluster"]


def load_cluster(
    *files: str | Path,
    config: str | Path | None = None,
    kubeconfig: str | Path | None = None,
    context: str | None = None,
) -> WhatIf:
    """A copy of the cluster in the files, or with none, of the live one. The keywords are the commands' options."""
    config_path, kubeconfig_path = (Path(path) if path else None for path in (config, kubeconfig))
    inputs = find_inputs([Path(file) for file in files], config_path, kubeconfig_path, context, lambda message: None)
    return WhatIf(inputs.simulation())
