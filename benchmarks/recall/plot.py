"""Draws recall against token budget from what `compare` printed.

python -m benchmarks.recall.plot figures.json docs/benchmarks/recall.svg
"""

import json
import sys
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure


def main(source, target):
    mpl.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "recall", "font.family": "sans-serif"}
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, figures in json.loads(source.read_text()).items():
        budgets = [int(budget) for budget in figures["recall"]]
        width = 2.5 if name == "hitherto" else 1.2
        axes.plot(budgets, list(figures["recall"].values()), marker="o", markersize=4, linewidth=width, label=name)
    axes.set_xscale("log")
    axes.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
    axes.minorticks_off()
    axes.set(xlabel="Token budget", ylabel="Share of the evidence recalled", ylim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(target, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
