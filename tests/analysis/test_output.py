"""What reaches the terminal."""

import contextlib
import os
import pty
import subprocess
import sys

import pytest

from scheduler.sandbox.manifests import deployment, node, pod
from tests.analysis.asking import ROOT, service
from tests.support.rules import taint

HOSTILE = "\x1b]0;title\x07\x9b2J\r\u202e[red]:smile:"
LONG = "a-name-as-long-as-helm-and-the-clouds-make-them"
FORMATS = ["table", "wide", "json"]


def replies(ask, text, output):
    """Of every command, where every name holds the text."""
    nodes = [node(f"{text}{n}", host=f"{text}{n}") for n in "ab"] + [node(f"{text}c", taints=[taint(text)])]
    objects = [*nodes, *service(text, [f"{text}a"] * 2), pod(f"{text}p", 9, scheduler=text)]
    questions = [["explain", f"{text}p"], ["explain", f"{text}-0"], ["audit"], ["rebalance"]]
    answers = [ask(objects, *each, output=output) for each in [*questions, ["plan", f"--without-host={text}a"]]]
    return [*answers, ask(objects, "plan", new=[deployment(text, 3, pod(text, 8))], output=output)]


@pytest.mark.parametrize("output", FORMATS)
def test_users_text_cannot_steer_the_terminal(ask, output):
    for reply in replies(ask, HOSTILE, output):
        assert reply.status in (0, 1), reply.err
        assert reply.out.replace("\n", "").isprintable()
        assert "[red]:smile:" in reply.out


def test_an_error_cannot_steer_the_terminal_either(ask):
    assert ask([node("n"), pod("p")], "explain", HOSTILE).refusal.rstrip("\n").isprintable()


def test_json_gives_users_text_back_exactly(ask):
    assert ask([node(HOSTILE), pod("p")], "explain", "p").json["node"] == HOSTILE


@pytest.mark.parametrize("output", ["table", "wide"])
def test_long_names_stay_within_80_columns_and_are_never_broken(ask, output):
    for reply in replies(ask, LONG, output):
        assert max(map(len, reply.out.splitlines())) <= 80
        assert "…" not in reply.out
        assert reply.out.count(LONG) == reply.out.count(LONG[:10]) > 0


def test_progress_shows_on_a_terminal_and_never_in_the_answer():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "scheduler", "audit", "--cluster", ROOT / "examples/explain/cluster.yaml"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as child:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # How a terminal ends on Linux.
            while chunk := os.read(ours, 4096):
                shown += chunk
        assert child.stdout.read().startswith(b"No one host's loss")
    os.close(ours)
    # Earlier steps may pass between two redraws. The last is always drawn.
    assert b"Checking each service" in shown


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "scheduler", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "aiohttp", "kubernetes", "yaml", "rich.console"}
