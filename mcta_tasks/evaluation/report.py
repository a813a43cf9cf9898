"""One self-contained page with every figure of an evaluation. It names no listener."""

from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined

from mcta_tasks.evaluation import plots, summary
from mcta_tasks.evaluation.bench import Results
from mcta_tasks.evaluation.split import K
from mcta_tasks.store import Place


def write_report(evaluation: Results, store: Place) -> str:
    """Store the page, and return its address."""
    page = render_report(evaluation).encode()
    name = f"reports/evaluation-{evaluation.last_date}-{sha256(page).hexdigest()[:8]}.html"
    store.write(name, page)
    return store.url(name)


def render_report(evaluation: Results) -> str:
    models = summary.models(evaluation)
    with plots.styled():
        ablations = [
            (title, plots.inline_svg(plots.ndcg_bars(named)), summary.accuracy_tables(named))
            for title, named in summary.ablations(evaluation).items()
        ]
        figures = [plots.inline_svg(draw(models)) for draw in (plots.ndcg_bars, plots.curves) if models]
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("report.html").render(
        k=K,
        dates=evaluation.dates,
        not_run=evaluation.not_run,
        figures=figures,
        accuracy=summary.accuracy_tables(models),
        character=summary.character_tables(models),
        ablations=ablations,
        artists=summary.artists_sentence(evaluation),
    )
