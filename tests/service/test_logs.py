import json
import subprocess
import sys


def logged(as_json, statements):
    program = f"""
import logging
from scheduler.service.logs import configure_logging
configure_logging({as_json}, "info")
{statements}
"""
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr.splitlines()


def test_a_message_cannot_forge_a_line_or_steer_a_terminal():
    [line] = logged(False, r'logging.info("pod %s", "a\nERROR \x1b[2J")')
    assert line.endswith(r"INFO    pod a\nERROR \x1b[2J")


def test_a_traceback_stays_inside_its_json_line():
    [line] = logged(True, 'logging.error("broke", exc_info=ValueError("one\\ntwo"))')
    assert json.loads(line)["exception"] == "ValueError: one\ntwo"


def test_a_flood_of_one_warning_is_cut_short_and_hides_no_other():
    lines = logged(False, 'for n in range(1000): logging.warning("try %d", n)\nlogging.warning("another")')
    assert len(lines) == 11
    assert "left out" in lines[-2]
    assert lines[-1].endswith("another")
