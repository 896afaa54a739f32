"""Time every command, with its peak memory, on a small, a usual and a ten-times input.

python -m benchmarks.speed [AREA ...] [--scale 0.1 1 10] [--seed N] [--cpu]
"""

import argparse
import compileall
import os
import pkgutil
import random
import statistics
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import gapwatch
from benchmarks.case import GAPWATCH, Case

AREAS = [module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("cases"))])]
REPEAT_UNDER_SECONDS = 5
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def run_once(case: Case, folder: Path, is_cpu: bool) -> tuple[float, float]:
    """Seconds on the wall or of the CPU, and peak memory in MB."""
    command = [sys.executable, "-S", "-c", MEASURE, GAPWATCH, *map(str, case.args)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    code, wall, cpu, peak = done.stdout.split()
    if int(code) != case.exit_code:
        sys.exit(f"{case.name} exited with {code}:\n{done.stderr}")
    return float(cpu if is_cpu else wall), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)


def measure(case: Case, folder: Path, is_cpu: bool) -> tuple[float, float]:
    runs = [run_once(case, folder, is_cpu)]
    if case.repeatable and runs[0][0] < REPEAT_UNDER_SECONDS:
        runs += [run_once(case, folder, is_cpu) for _ in range(2)]
    return statistics.median(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"of {', '.join(AREAS)}; default: all")
    parser.add_argument("--scale", nargs="+", type=float, default=[0.1, 1, 10])
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a fresh one")
    parser.add_argument("--cpu", action="store_true", help="give CPU time, for a machine that is busy")
    options = parser.parse_args()
    os.environ["NO_GCE_CHECK"] = "true"
    # An installed wheel has its bytecode, so a checkout should too.
    compileall.compile_dir(Path(gapwatch.__file__).parent, quiet=2)
    print(f"Seed {options.seed}, {os.cpu_count()} cores.\n\n| Command | Input | Seconds | Peak MB |\n|---|---|--:|--:|")
    for area in options.areas or AREAS:
        for scale in options.scale:
            with tempfile.TemporaryDirectory() as name:
                for case in import_module(f"benchmarks.cases.{area}").cases(Path(name), scale, options.seed):
                    seconds, peak = measure(case, Path(name), options.cpu)
                    print(f"| `{case.name}` | {case.input} | {seconds:.2f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
