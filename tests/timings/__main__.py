"""The one benchmark command: `python -m tests.timings [AREA…] [--scale 0.1]`. It prints a Markdown table."""

import argparse
import platform
import subprocess
import sys
import tempfile
from importlib import import_module
from os import cpu_count
from pathlib import Path

AREAS = (
    "events",
    "shapes",
    "reads",
    "hub",
    "flusight",
    "results",
    "archives",
    "runs",
    "behaviour",
    "studies",
    "proofs",
    "web",
    "growth",
)


def duration(seconds):
    unit, size = next((pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("µs", 1e-6))
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def table_row(measured):
    cells = (
        measured.name + (f" ({measured.note})" if measured.note else ""),
        duration(measured.ours),
        "; ".join(f"{name} {duration(taken)}" for name, taken in measured.peers.items()),
        f"{measured.ratio:.2f}x" if measured.peers else "",
        f"{measured.peak_mb:,.0f} MB" if measured.peak_mb else "",
    )
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="a multiple of the usual sizes")
    parser.add_argument("--rows-only", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rows_only:
        with tempfile.TemporaryDirectory() as folder:
            for measured in import_module(f"tests.timings.{arguments.areas[0]}").run(Path(folder), arguments.scale):
                print(table_row(measured), flush=True)
        return
    print(
        f"Python {platform.python_version()} on {platform.machine()}, {cpu_count()} cores, scale {arguments.scale:g}\n"
    )
    print("| Operation | ledger | Peers | Ratio | Peak memory |\n|---|--:|---|--:|--:|", flush=True)
    for area in arguments.areas or AREAS:
        # A process each, so that one area's heap slows no other.
        subprocess.run(
            [sys.executable, "-m", __package__, area, "--scale", str(arguments.scale), "--rows-only"], check=True
        )


if __name__ == "__main__":
    main()
