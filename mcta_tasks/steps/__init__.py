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

# `mcta run` walks these, and the DAG is built from them.
STEPS: Plan = {
    module.STEP.name: module.STEP
    for module in (
        ingest,
        score,
        embed,
        chart,
        catalogue,
        neighbours,
        follow,
        factorise,
        artists,
        link,
        cluster,
        merge,
        train,
        recommend,
    )
}
