"""Draws our speed-up over the faster of CUDA and Triton. Needs Matplotlib."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from results import RIVALS, Results

GAIN, LOSS, INK = "#2a78b5", "#d9622b", "#333333"


def draw(results: Results) -> Figure:
    names = [work.name for work in results.workloads]
    rows = range(len(names))
    figure = Figure(figsize=(13, 4.4), layout="constrained")
    panels = figure.subplots(1, len(results.patterns), sharey=True, squeeze=False)[0]
    for panel, pattern in zip(panels, results.patterns, strict=True):
        cells = [results.speed_up(name, pattern, RIVALS) for name in names]
        colours = [GAIN if round(cell.ratio, 2) >= 1 else LOSS for cell in cells]
        panel.barh(rows, [cell.ratio - 1 for cell in cells], 0.6, 1, color=colours)
        for row, cell in enumerate(cells):
            end = max(cell.ratio, 1) * 1.3
            panel.text(end, row, str(cell), va="center", fontsize=9, color=INK)
        panel.axvline(1, color=INK, linewidth=0.8)
        panel.set(xscale="log", xlim=(0.3, 5e6), title=pattern)
        panel.set_xticks([1, 100, 10_000], ["1×", "100×", "10,000×"])
        panel.tick_params(which="both", left=False, labelsize=9)
        panel.minorticks_off()
        panel.spines[["top", "right", "left"]].set_visible(False)
    panels[0].set_yticks(rows, [name.replace("_", " ") for name in names])
    panels[0].invert_yaxis()
    figure.suptitle("Speed-up over the faster of CUDA and Triton, by index pattern")
    note = f"{results.machine}. 2^24 updates, or 2^n on both sides where marked @n."
    figure.supxlabel(note, fontsize=9, color=INK)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path, help="the file that measure.py wrote")
    parser.add_argument("image", type=Path, help="a .png or .svg file to write")
    arguments = parser.parse_args()
    draw(Results(arguments.times)).savefig(arguments.image, dpi=100)


if __name__ == "__main__":
    main()
