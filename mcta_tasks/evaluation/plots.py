"""The report's plots. They are drawn in one ink, which the page swaps for its own text colour."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from mcta_tasks.evaluation.entries import MODELS
from mcta_tasks.evaluation.scores import Scores
from mcta_tasks.evaluation.split import K
from mcta_tasks.evaluation.summary import MEASURES, TITLES, name_of, scored_on, tasks_of

INK = "#1f2329"
PALETTE = "#e4572e #e8a317 #b5713a #3584e4 #17becf #2ea043 #a371f7 #8b949e #e377c2 #2a9d8f #9bb01e"
COLOURS = dict(zip(MODELS, cycle(PALETTE.split()), strict=False))
VARIANT = "#7c93b5"
# In inches. One panel is legible at the width of a phone.
PANEL = 4.2
STYLE = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], INK),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon", "text.parse_math"], False),
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "svg.fonttype": "none",
    "svg.hashsalt": "mcta",
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        yield


def ndcg_bars(named: dict[str, Scores], tasks: Sequence[str], best_first: bool = True) -> Figure:
    """NDCG@K with 95% intervals, in a panel for each task."""
    width = PANEL + 0.08 * max(0, max(map(len, named)) - 12)
    figure = Figure(figsize=(width * len(tasks), 0.8 + 0.3 * len(named)))
    for task, axes in zip(tasks, figure.subplots(1, len(tasks), squeeze=False)[0], strict=True):
        shown = scored_on(named, task, best_first)
        means, lows, highs = zip(*(scores.ndcg(task) for scores in shown.values()), strict=True)
        axes.barh(list(map(name_of, shown)), means, color=[COLOURS.get(name, VARIANT) for name in shown])
        axes.hlines(range(len(shown)), lows, highs, color=INK)
        for row, (mean, high) in enumerate(zip(means, highs, strict=True)):
            axes.annotate(f"{mean:.3f}", (high, row), (4, 0), textcoords="offset points", va="center")
        axes.set(title=f"{TITLES[task]}: NDCG@{K}", xlim=(0, 1.25 * max(highs) or 1))
        axes.locator_params("x", nbins=4)
        axes.yaxis.set_inverted(True)
    return figure


def curves(named: dict[str, Scores], task: str) -> Figure:
    figure = Figure(figsize=(PANEL, PANEL + 0.08 * len(named)))
    for measure, axes in zip(MEASURES, figure.subplots(2, 2).flat, strict=True):
        for name, scores in scored_on(named, task).items():
            curve = scores.curve(task)
            axes.plot(curve["k"], curve[measure.lower()], color=COLOURS[name], label=name_of(name))
        axes.set(title=measure, xticks=[1, K // 2, K], ylim=(0, None))
    figure.suptitle(TITLES[task], x=0, ha="left", fontweight="bold", fontsize="medium")
    figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=3, fontsize="small")
    return figure


def inline_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", transparent=True, metadata=dict.fromkeys(["Date", "Creator", "Type"]))
    return "<svg" + text.getvalue().partition("<svg")[2].replace(INK, "currentColor")


def save_plot(named: dict[str, Scores], path: Path) -> None:
    """The NDCG of every entry, as an image of the kind that the path's ending names."""
    with styled():
        ndcg_bars(named, tasks_of(named)).savefig(path, dpi=120)
