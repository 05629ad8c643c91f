"""Runs the simulation for long, or replays one seed."""

import argparse
from collections import Counter

from tests.simulation.simulation import STEPS, Simulation

parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000, help=f"in runs of {STEPS} steps, each with its own seed")
parser.add_argument("--first-seed", type=int, default=0)
parser.add_argument("--replay", type=int, metavar="SEED", help="run this seed alone, and print each step")
options = parser.parse_args()

if options.replay is not None:
    totals = Simulation(options.replay, print).run()
else:
    totals, seed = Counter(), options.first_seed
    while totals["steps"] < options.steps:
        totals += Simulation(seed).run()
        seed += 1
print("No invariant was broken:", ", ".join(f"{count:,} {what}" for what, count in sorted(totals.items())))
