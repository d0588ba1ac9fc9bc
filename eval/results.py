"""Print the table of docs/evaluation.md, and draw its plot.

python eval/results.py PLOT.svg SUITE... [--limit N]

factwarden and the textbook method are both measured by `factwarden eval`.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt

from product import model_set, run


@dataclass
class Line:
    suite: str
    mode: str
    label: str
    kind: str
    count: int
    factwarden: float
    textbook: float


def measure(suite: Path, limit: int | None) -> Iterator[Line]:
    options = ["--limit", limit] if limit else []
    for scores in run("eval", suite, *options, FACTWARDEN_MODELS=model_set(suite)):
        # The reader knows only English.
        for row in scores["kinds"] if scores["mode"] == "verify" or model_set(suite) == "english" else []:
            percents = [row["stopped"][method]["percent"] for method in ("factwarden", "textbook")]
            yield Line(
                suite.name, scores["mode"], row["label"], row["kind"], row["stopped"]["factwarden"]["of"], *percents
            )


def draw(lines: list[Line], path: Path) -> None:
    titles = {"poison": "Poison stopped, %", "clean": "Clean documents held, %"}
    figure, panels = plt.subplots(1, 2, figsize=(11, 6), layout="constrained")
    for panel, (label, title) in zip(panels, titles.items(), strict=True):
        shown = [line for line in reversed(lines) if line.label == label and line.count >= 20]
        names = [f"{line.suite} {line.kind}{', golden' if line.mode == 'golden' else ''}" for line in shown]
        panel.barh(names, [line.factwarden for line in shown], color="#2f6f8f", label="factwarden")
        panel.scatter([line.textbook for line in shown], names, color="#d9822b", zorder=2, label="textbook")
        panel.set(title=title, xlim=(-2, 102))
        panel.spines[["top", "right"]].set_visible(False)
    panels[1].legend(loc="lower right")
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "factwarden"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", type=Path)
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--limit", type=int, help="at most this many documents of each kind")
    arguments = parser.parse_args()
    lines = [line for suite in arguments.suites for line in measure(suite, arguments.limit)]
    print("| Suite | Mode | Documents | Number | factwarden | Textbook |\n|---|---|---|--:|--:|--:|")
    for line in lines:
        percents = f"**{line.factwarden:.1f}** | {line.textbook:.1f}"
        print(f"| {line.suite} | {line.mode} | {line.label}: {line.kind} | {line.count} | {percents} |")
    draw(lines, arguments.plot)


if __name__ == "__main__":
    main()
