"""Tables and a plot from the seeds that simulate.py has run.

python benchmarks/fleet/report.py results docs/benchmarks/fleet.png
"""

import json
import sys
from pathlib import Path
from statistics import mean, median

from matplotlib.figure import Figure

AGENTS = ["stateless", "window", "full history", "hitherto"]
NEEDS = ["failed", "booting", "rule"]


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def held(results, need, agent):
    counts = [result["held"][need] for result in results if need in result["held"]]
    shares = [each.get(agent, 0) / each["asked"] for each in counts]
    pooled = sum(each.get(agent, 0) for each in counts) / sum(each["asked"] for each in counts)
    return f"{pooled:.0%}" + (f" ({min(shares):.0%} to {max(shares):.0%})" if min(shares) < max(shares) else "")


def level(results, first, last):
    days = [day for result in results for day in result["days"][first - 1 : last]]
    sizes = [size for day in days for size in day["prompts"]]
    times = [median(s for day in days for s in day["cpu_seconds"].get(kind, [])) for kind in ("idle", "done")]
    return [f"{first} to {last}", f"{mean(sizes):,.0f}", f"{max(sizes):,}", *(f"{1000 * each:.0f}" for each in times)]


def plot(results, length, file):
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for agent in AGENTS:
        tokens = [mean(result["days"][day]["tokens"][agent] for result in results) for day in range(length)]
        axes.plot(range(1, length + 1), tokens, label=agent, linewidth=2.5 if agent == "hitherto" else 1.2)
    axes.set(xlabel="day", ylabel="prompt tokens sent that day", ylim=0)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(file, dpi=110)


def main(folder, picture):
    results = [json.loads(file.read_text()) for file in sorted(folder.glob("*/result.json"))]
    for result in results:
        print(f"seed {result['seed']}: {len(result['days'])} days; rule in the last prompt: {result['rule_in_last']}")
    length = max(len(result["days"]) for result in results)
    whole = [result for result in results if len(result["days"]) == length]
    periods = [(first, min(first + 4, length)) for first in (2, length // 2 - 1, length - 4)]
    header = ["Days", "Mean prompt", "Largest", "Idle wake-up, CPU ms", "With the model, CPU ms"]
    table(header, [level(whole, *period) for period in periods])
    asked = {need: sum(result["held"].get(need, {}).get("asked", 0) for result in results) for need in NEEDS}
    table(["Needed", "Times", *AGENTS], [[n, asked[n], *(held(results, n, a) for a in AGENTS)] for n in NEEDS])
    sent = [f"{mean(day['tokens'][agent] for r in whole for day in r['days'][-5:]):,.0f}" for agent in AGENTS]
    table(["", *AGENTS], [["Tokens a day, last five days", *sent]])
    plot(whole, length, picture)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
