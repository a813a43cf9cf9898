"""One self-contained page with every figure of an evaluation. It names no listener."""

from datetime import date
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined

from mcta_tasks.evaluation import plots, summary
from mcta_tasks.evaluation.bench import Outcome
from mcta_tasks.evaluation.split import K
from mcta_tasks.store import Place


def write_report(outcome: Outcome, as_of: date, store: Place) -> str:
    """Store the page, and return its address."""
    page = render_report(outcome).encode()
    name = f"reports/evaluation-{as_of}-{sha256(page).hexdigest()[:8]}.html"
    store.write(name, page)
    return store.url(name)


def render_report(outcome: Outcome) -> str:
    models = summary.models(outcome)
    with plots.styled():
        ablations = [
            (title, plots.inline_svg(plots.ndcg_bars(named)), summary.accuracy_tables(named))
            for title, named in summary.ablations(outcome).items()
        ]
        figures = [plots.inline_svg(draw(models)) for draw in (plots.ndcg_bars, plots.curves) if models]
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("report.html").render(
        k=K,
        dates=outcome.dates,
        not_run=outcome.not_run,
        figures=figures,
        accuracy=summary.accuracy_tables(models),
        character=summary.character_tables(models),
        ablations=ablations,
        artists=summary.artists_sentence(outcome),
    )
