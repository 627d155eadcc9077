"""How every command, read and route grows, worst first. Exits 1 if any grows faster than its job."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.timings.growth import growths
from tests.timings.growth.sizes import AXES

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("only", nargs="?", default="", metavar="PATTERN", help="only the samples whose names match")
parser.add_argument("--axis", action="append", choices=AXES, help="repeatable (default: all)")
parser.add_argument("--scale", type=float, default=1, help="a multiple of the usual size, along the axis that grows")
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    found = growths(Path(folder), arguments.scale, arguments.axis or AXES, arguments.only)
print("| Sample | More | Usual, ms | Ten times, ms | Ratio | Job | |\n|---|---|--:|--:|--:|--:|---|")
for each in found:
    times = f"{each.usual * 1000:,.1f} | {each.larger * 1000:,.1f} | {each.ratio:.1f}"
    print(f"| `{each.name}` | {each.axis} | {times} | {each.allowed} | {'too fast' * (each.excess > 1)} |")
sys.exit(any(each.excess > 1 for each in found))
