"""The one place that runs Great Expectations. It needs no data context, and so sends no telemetry."""

from collections.abc import Sequence
from typing import Any

from mcta_tasks.engine.quick_import import import_quickly
from mcta_tasks.errors import MctaError


def validate(cases: Sequence[tuple[dict[str, Any], dict[str, Any]]]) -> list[bool]:
    """Whether each expectation holds for its row of figures."""
    # Other data sources, charts and tests of distributions do not apply to a summary of one row.
    import_quickly(
        "great_expectations", ("pyspark", "boto3", "botocore", "sqlalchemy"), ("altair", "scipy.stats")
    )
    import pandas as pd
    from great_expectations.core.batch import Batch
    from great_expectations.exceptions import GreatExpectationsError
    from great_expectations.execution_engine import PandasExecutionEngine
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
    from great_expectations.validator.validator import Validator

    class Quiet(Validator):
        def _determine_progress_bars(self) -> bool:
            return False

    passes = []
    for check, figures in cases:
        validator = Quiet(PandasExecutionEngine(), batches=[Batch(pd.DataFrame([figures], dtype=float))])
        try:
            expectation = ExpectationConfiguration(check["type"], dict(check["kwargs"]))
            options = {"result_format": "BOOLEAN_ONLY", "catch_exceptions": False}
            passes.append(bool(validator.graph_validate([expectation], options)[0].success))
        except (GreatExpectationsError, ValueError, TypeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise MctaError(
                f"The check {check['meta']['check']} is miswritten in its suite: {cause}"
            ) from None
    return passes
