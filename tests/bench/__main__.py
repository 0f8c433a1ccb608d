"""`make bench`: nightcrew beside its baselines, as a Markdown table. Times are in seconds."""

import argparse
import sys

from bench import commands, measure, racing, runs

CASES = {
    case.__name__: case
    for case in (
        *(runs.small, runs.large, runs.parallel, commands.many_tasks, commands.start_up),
        *(runs.long_line, commands.growth, racing.racing),
    )
}


def row(name, ours, baseline, limit):
    ratio = "" if not baseline else f"1/{baseline / ours:.1f}" if limit.startswith("1/") else f"{ours / baseline:.2f}"
    return f"| {name} | {ours:.3g} | {f'{baseline:.3g}' if baseline else ''} | {ratio} | {limit} |"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", metavar="CASE", help=f"Any of: {', '.join(CASES)}.")
parser.add_argument("--rounds", type=int, default=5)
options = parser.parse_args()
if unknown := set(options.cases) - set(CASES):
    parser.error(f"there is no case {unknown.pop()}")
if not measure.TIME:
    sys.exit("GNU time is needed. Install the package `time`.")
print("| Case | Measured | Baseline | Ratio | At most (aim) |\n|---|--:|--:|--:|--:|", flush=True)
for name in options.cases or CASES:
    for figures in CASES[name](options.rounds):
        print(row(*figures), flush=True)
