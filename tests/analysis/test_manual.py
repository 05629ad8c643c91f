"""Each session in the manual and the README is what the command prints."""

import re

import pytest

from tests.analysis.asking import ROOT

SESSION = re.compile(
    r"```console\n\$ ballast ((?:explain|plan|audit|rebalance) [^\n]*--cluster [^\n]*)\n(.*?)```", re.DOTALL
)
SESSIONS = [each for page in ("docs/commands.md", "README.md") for each in SESSION.findall((ROOT / page).read_text())]


def test_the_manual_shows_every_command():
    assert {line.split()[0] for line, _ in SESSIONS} == {"explain", "plan", "audit", "rebalance"}


@pytest.mark.parametrize(("line", "printed"), SESSIONS, ids=[line for line, _ in SESSIONS])
def test_a_session_is_real(command, monkeypatch, line, printed):
    monkeypatch.chdir(ROOT)
    assert command(*line.split()).out == printed
