"""Runs the simulation for long, or replays one seed."""

import argparse
import math
import sys
import traceback
from collections import Counter

from tests.simulation.simulation import STEPS, Simulation

parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000, help=f"in runs of {STEPS} steps, each with its own seed")
parser.add_argument("--first-seed", type=int, default=0)
parser.add_argument("--replay", type=int, metavar="SEED", help="run this seed alone, and print each step")
options = parser.parse_args()

totals, failed = Counter(), []
if options.replay is not None:
    totals = Simulation(options.replay, print).run()
else:
    for seed in range(options.first_seed, options.first_seed + math.ceil(options.steps / STEPS)):
        try:
            totals += Simulation(seed).run()
        except Exception as error:
            failed.append(seed)
            print(*traceback.format_exception_only(error), sep="", end="", flush=True)
if failed:
    sys.exit(f"These seeds failed: {failed}")
print("No invariant was broken:", ", ".join(f"{count:,} {what}" for what, count in sorted(totals.items())))
