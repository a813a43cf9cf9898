"""
### Score the lists and their rivals

Runs `mcta evaluate`: each model makes lists as of a past date, and is scored on the days after it.
Nothing is published. The tables are in the task's log, and the report is linked from
**Lists** in the menu.
"""

import re
from typing import Any

from airflow.sdk import DAG, Param, task
from airflow.sdk.exceptions import AirflowFailException
from mcta_wiring import (
    SETTINGS,
    failure_notice,
    filled_in,
    in_the_forms_words,
    log_fields,
    log_last,
    run_module,
    text_field,
)


def options_from(form: dict[str, Any]) -> list[str]:
    """Joined by `=`, so that no text in the form can pass for another option."""
    lists = {name: re.sub(r"\s*,[\s,]*", ",", form[name] or "") for name in ("models", "ablate")}
    given = {"tracks": form["tracks"], "as-of": form["as_of"], "days": form["days"], **lists}
    options = [f"--{name}={value}" for name, value in given.items() if value]
    return [*options, "--daily" if form["daily"] else "--no-daily"]


with DAG(
    "mcta_evaluate",
    description="Score the lists and their rivals",
    doc_md=__doc__,
    tags=["mcta"],
    max_active_runs=1,
    default_args={"on_failure_callback": [failure_notice, log_last]},
    params={
        **log_fields(),
        "as_of": text_field("As of", "Empty: the last date that leaves the days to score on.", format="date"),
        "days": Param(None, type=["null", "integer"], minimum=1, title="Later days to score on"),
        "daily": Param(
            SETTINGS.evaluation.daily,
            type="boolean",
            title="Daily",
            description="Make lists for each of those days, and score each on its own, as they are served.",
        ),
        "models": text_field("Models", "As in default,als,history. Empty: all but the slow ones."),
        "ablate": text_field("Ablation", "A setting and its values, as in cluster.threshold=0.8,0.9."),
    },
) as dag:

    @task
    def evaluate(**context: Any) -> None:
        form = filled_in(context)
        if not (logs := form["logs"] or SETTINGS.logs.path):
            raise AirflowFailException("There are no logs to read. Fill in Logs, or set logs.path.")
        code, lines = run_module("mcta_tasks", "evaluate", *options_from(form), "--", logs)
        if code:
            message = "".join(lines[-20:]).split("mcta: ", 1)[-1].strip()
            raise AirflowFailException(in_the_forms_words(message) or f"Exit code {code}.")

    evaluate()
