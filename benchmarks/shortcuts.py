"""What the shortcuts that start on a large log cost in NDCG, on a made-up log at the paper's scale.

python benchmarks/shortcuts.py
"""

import math
from contextlib import ExitStack
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from large_log import FIRST_DAY, write_log

from mcta_tasks.evaluation.bench import Bench
from mcta_tasks.evaluation.entries import entry_for
from mcta_tasks.evaluation.summary import interval
from mcta_tasks.settings import load_settings

AS_OF = FIRST_DAY + timedelta(365)
LIFTED = {
    "Neighbours and factors from every listener": {"steps.arrays.SAMPLE_EVENTS": math.inf},
    "Vectors from every session": {"model.embedding.SMALL_LOG": math.inf},
    "The rankers from every listener": {"steps.train.TRAINING_EVENTS": math.inf},
}


def scores_with(folder, limits):
    """Each has a store of its own, since an output's key knows nothing of these limits."""
    with TemporaryDirectory() as home, ExitStack() as patches:
        for name, value in limits.items():
            patches.enter_context(patch(f"mcta_tasks.{name}", value))
        places = f"home={home}", f"logs.path={folder}/logs", f"logs.tracks={folder}/tracks.csv"
        settings = load_settings([*places, "engine.kind=inline", "lists.rest_after=0"])
        entries = [entry_for(model, settings) for model in ("default", "mcta_paper")]
        return Bench(settings, date.today(), lambda _: None).evaluate(entries, [AS_OF]).scores


with TemporaryDirectory() as temporary:
    write_log(Path(temporary))
    usual = scores_with(temporary, {})
    columns = [(model, task) for model in usual for task in ("all", "new")]
    print("| Without the shortcut |", *(f"`{model}`, {task} |" for model, task in columns))
    print("|---" * 5 + "|\n| NDCG@10 as it is |", *(f"{usual[m].mean(task):.4f} |" for m, task in columns))
    for name, limits in LIFTED.items():
        lifted = scores_with(temporary, limits)
        gains = (f"{interval(lifted[model].ndcg(task, minus=usual[model]))} |" for model, task in columns)
        print(f"| {name} |", *gains, flush=True)
