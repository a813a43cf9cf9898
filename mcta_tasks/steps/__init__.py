"""One file for each step: what it reads and writes, its work, and its gate's figures."""

from mcta_tasks.engine.step import Plan
from mcta_tasks.steps import (
    artists,
    catalogue,
    chart,
    cluster,
    embed,
    factorise,
    follow,
    ingest,
    link,
    merge,
    neighbours,
    recommend,
    score,
    train,
)

# `mcta run` walks these, and the DAG is built from them. Of those that are ready, the last starts first.
STEPS: Plan = {
    module.STEP.name: module.STEP
    for module in (
        ingest,
        score,
        chart,
        catalogue,
        follow,
        factorise,
        neighbours,
        embed,
        artists,
        link,
        cluster,
        merge,
        train,
        recommend,
    )
}
