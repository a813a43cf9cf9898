"""One self-contained page with every figure of an evaluation. It names no listener."""

from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined

from mcta_tasks.evaluation import plots, summary
from mcta_tasks.evaluation.bench import Results
from mcta_tasks.evaluation.scores import Scores
from mcta_tasks.evaluation.split import K
from mcta_tasks.store import Place

LONGEST_NAME = 180


def write_report(evaluation: Results, store: Place) -> str:
    """Store the page, and return its address."""
    page = render_report(evaluation).encode()
    # The Runs page lists reports by their names alone.
    models = ".".join([*summary.models(evaluation), *["ablations"] * bool(summary.ablations(evaluation))])
    digest = sha256(page).hexdigest()[:8]
    name = f"reports/evaluation-{evaluation.last_date}-{models[:LONGEST_NAME]}-{digest}.html"
    store.write(name, page)
    return store.url(name)


def render_report(evaluation: Results) -> str:
    models = summary.models(evaluation)
    with plots.styled():
        ablations = [
            (title, _bars(named, best_first=False), summary.accuracy_tables(named, best_first=False))
            for title, named in summary.ablations(evaluation).items()
        ]
        bars = _bars(models, best_first=True)
        curves = [plots.inline_svg(plots.curves(models, task)) for task in summary.tasks_of(models)]
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("report.html").render(
        k=K,
        dates=evaluation.dates,
        findings=summary.findings(models),
        handicaps=summary.handicaps(evaluation),
        models=[(model, summary.name_of(model), summary.ABOUT.get(model, "")) for model in models],
        not_run={summary.name_of(name): why for name, why in evaluation.not_run.items()},
        bars=bars,
        curves=curves,
        accuracy=summary.accuracy_tables(models),
        character=summary.character_tables(models),
        ablations=ablations,
        artists=summary.artists_sentence(evaluation),
    )


def _bars(named: dict[str, Scores], best_first: bool) -> list[str]:
    return [plots.inline_svg(plots.ndcg_bars(named, [task], best_first)) for task in summary.tasks_of(named)]
