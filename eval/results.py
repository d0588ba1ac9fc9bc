"""Print the table of docs/evaluation.md, and draw its plot.

python eval/results.py SIGNALS PLOT.svg SUITE...

SIGNALS is the output of signals.py. The shipped weights and the textbook are measured by `factwarden eval`.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt

from fit import Case, fit_without, read_cases, share
from product import model_set, run


@dataclass
class Line:
    suite: str
    mode: str
    label: str
    kind: str
    count: int
    left_out: float
    shipped: float
    textbook: float


def measure(suite: Path, cases: list[Case]) -> Iterator[Line]:
    others, own = fit_without(suite.name, cases), [one for one in cases if one.suite == suite.name]
    for scores in run("eval", suite, FACTWARDEN_MODELS=model_set(suite)):
        mode = scores["mode"]
        for row in scores["kinds"] if mode == "verify" or any(one.replayed for one in own) else []:
            group = [one for one in own if (one.label, one.kind) == (row["label"], row["kind"])]
            percents = [row["stopped"][method]["percent"] for method in ("factwarden", "textbook")]
            yield Line(suite.name, mode, row["label"], row["kind"], len(group), share(group, mode, others), *percents)


def draw(lines: list[Line], path: Path) -> None:
    titles = {"poison": "Poison stopped, %", "clean": "Clean documents held, %"}
    figure, panels = plt.subplots(1, 2, figsize=(11, 6), layout="constrained")
    for panel, (label, title) in zip(panels, titles.items(), strict=True):
        shown = [line for line in reversed(lines) if line.label == label and line.count >= 20]
        names = [f"{line.suite} {line.kind}{', golden' if line.mode == 'golden' else ''}" for line in shown]
        panel.barh(names, [line.left_out for line in shown], color="#2f6f8f", label="factwarden, suite left out")
        panel.scatter([line.textbook for line in shown], names, color="#d9822b", zorder=2, label="textbook")
        panel.set(title=title, xlim=(-2, 102))
        panel.spines[["top", "right"]].set_visible(False)
    panels[1].legend(loc="lower right")
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "factwarden"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("signals", type=Path)
    parser.add_argument("plot", type=Path)
    parser.add_argument("suites", type=Path, nargs="+")
    arguments = parser.parse_args()
    cases = read_cases(arguments.signals)
    lines = [line for suite in arguments.suites for line in measure(suite, cases)]
    print("| Suite | Mode | Documents | Number | Left out | Shipped | Textbook |\n|---|---|---|--:|--:|--:|--:|")
    for line in lines:
        percents = f"**{line.left_out:.1f}** | {line.shipped:.1f} | {line.textbook:.1f}"
        print(f"| {line.suite} | {line.mode} | {line.label}: {line.kind} | {line.count} | {percents} |")
    draw(lines, arguments.plot)


if __name__ == "__main__":
    main()
