"""
### Score the lists and their rivals

Runs `mcta evaluate`: each model makes lists as of a past date, and is scored on the days after it.
Nothing is published. The tables are in the task's log, and the report is linked from
**Recommendations** in the menu.
"""

from typing import Any

from airflow.sdk import DAG, Param, task
from airflow.sdk.exceptions import AirflowFailException
from mcta_wiring import SETTINGS, failure_notice, log_fields, options_from, run_module, text_field

with DAG(
    "mcta_evaluate",
    description="Score the lists and their rivals",
    doc_md=__doc__,
    tags=["mcta"],
    max_active_runs=1,
    default_args={"on_failure_callback": failure_notice},
    params={
        **log_fields(),
        "as_of": text_field("As of", "Empty: the last date that leaves the days to score on.", format="date"),
        "days": Param(None, type=["null", "integer"], minimum=1, title="Later days to score on"),
        "models": text_field("Models", "As in default,als,history. Empty: all but the slow ones."),
        "ablate": text_field("Ablation", "A setting and its values, as in cluster.threshold=0.8,0.9."),
    },
) as dag:

    @task
    def evaluate(**context: Any) -> None:
        form = context["params"]
        options = options_from(form, "tracks", "as_of", "days", "models", "ablate")
        if not (logs := form["logs"] or SETTINGS.logs.path):
            raise AirflowFailException("There are no logs to read. Fill in Logs, or set logs.path.")
        code, lines = run_module("mcta_tasks", "evaluate", *options, "--", logs)
        if code:
            raise AirflowFailException("".join(lines[-20:]).split("mcta: ", 1)[-1] or f"Exit code {code}.")

    evaluate()
