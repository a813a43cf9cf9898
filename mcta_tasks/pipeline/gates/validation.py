"""The one place that runs Great Expectations. It needs no data context, and so sends no telemetry."""

import gc
import sys
from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import Any

from mcta_tasks.errors import MctaError

# Great Expectations would import these for other data sources, charts and tests of distributions.
# None applies to a summary of one row, and together they take longer than all the rest.
OPTIONAL, UNUSED = ("pyspark", "boto3", "botocore"), ("altair", "scipy.stats")


def validate(cases: Sequence[tuple[dict[str, Any], dict[str, Any]]]) -> list[bool]:
    """Whether each expectation holds for its row of figures."""
    _import_quickly()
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


@cache
def _import_quickly() -> None:
    stand_ins: dict[str, Any] = dict.fromkeys(OPTIONAL) | {name: ModuleType(name) for name in UNUSED}
    stand_ins = {name: module for name, module in stand_ins.items() if name not in sys.modules}
    sys.modules.update(stand_ins)
    gc.disable()  # an import makes many objects and no garbage
    try:
        import great_expectations  # noqa: F401
    finally:
        gc.freeze()
        gc.enable()
        for name in stand_ins:
            del sys.modules[name]
