import gc
import io
import json
import sys

import pytest

from scheduler.cli.main import main
from tests.analysis.asking import Reply, as_list


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `ballast` in this process, on a terminal's width of 80."""
    monkeypatch.setenv("COLUMNS", "80")
    thresholds = gc.get_threshold()

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["ballast", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capsys.readouterr()
        with pytest.raises(SystemExit) as end:
            main()
        return Reply(end.value.code, *capsys.readouterr())

    yield run
    gc.set_threshold(*thresholds)


@pytest.fixture
def file_of(tmp_path):
    def save(objects, name="cluster.json"):
        (tmp_path / name).write_text(json.dumps(as_list(objects)))
        return tmp_path / name

    return save


@pytest.fixture
def ask(command, file_of):
    """Runs a command on a dump of some objects. `new` is what `plan -f` gets."""

    def run(objects, *arguments, new=(), output="json"):
        manifests = ["-f", file_of(new, "new.json")] if new else []
        return command(*arguments, *manifests, "--cluster", file_of(objects), "-o", output)

    return run
