"""What an Airflow task runs: `python -m mcta_tasks.pipeline.task ACTION …`. It never imports Airflow.

    arrived --as-of DATE        {"arrived", "why"}
    start [--as-of DATE]        {"id", "as_of", "chunks"}
    part ID STEP N…             {"made"}        for chunks of a chunked step, once its inputs are finished
    finish ID STEP              {"warnings"}    for every step
    publish ID                  {"version", "as_of", "listeners", "moved", "current", "why", "warnings",
                                 "notes"}
    failed [--as-of DATE] --reason TEXT         records a failure that no other action saw

Every action reads `mcta.toml`, `MCTA_*` and its own `--set NAME=VALUE`, and must find the same store and
database there. `arrived` and `start` also take `--logs`, `--tracks`, `--preset`, and `--waive CHECK` with
`--reason TEXT`. `start` freezes those, and all that shapes the lists, for the later actions.

The result is one line of JSON on stdout. A failure prints `{"error", "retry"}`, and exits with `STOP` if
trying again cannot help. Any other exit code but 0 is worth a retry. A version that the last gate holds
back is a failure. In one process, call `perform`, which raises the error instead.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any

from mcta_tasks.errors import MctaError, Unavailable

STOP, RETRY = 65, 75


def perform(arguments: Sequence[str]) -> dict[str, Any]:
    from mcta_tasks.pipeline import actions
    from mcta_tasks.pipeline.gates.suites import waivers_of
    from mcta_tasks.pipeline.report import recording_failure
    from mcta_tasks.settings import load_settings

    given, today = _parser().parse_args(arguments), datetime.now(UTC).date()
    options = {"logs.path": given.logs, "logs.tracks": given.tracks, "preset": given.preset}
    settings = load_settings(given.set, options)
    with recording_failure(settings):
        waivers = waivers_of(settings, given.waive, given.reason)
    match given.action:
        case "arrived":
            return actions.arrived(settings, given.as_of or today, today, waivers)
        case "start":
            return actions.start(settings, given.as_of, today, waivers)
        case "part":
            return actions.part(settings, given.id, given.step, given.n)
        case "finish":
            return actions.finish(settings, given.id, given.step)
        case "failed":
            return actions.failed(settings, given.as_of, given.reason)
        case _:
            return actions.publish(settings, given.id)


def main() -> None:
    try:
        print(json.dumps(perform(sys.argv[1:]), default=str))
    except (MctaError, OSError) as error:
        retry = isinstance(error, Unavailable | OSError)
        print(json.dumps({"error": str(error), "retry": retry}))
        print(f"mcta: {error}", file=sys.stderr)
        sys.exit(RETRY if retry else STOP)


def _parser() -> argparse.ArgumentParser:
    from mcta_tasks.pipeline.plan import STEPS

    options = argparse.ArgumentParser(add_help=False)
    options.add_argument("--as-of", type=date.fromisoformat)
    for name in ("--logs", "--tracks", "--preset", "--reason"):
        options.add_argument(name)
    for name in ("--set", "--waive"):
        options.add_argument(name, action="append", default=[])
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    actions = parser.add_subparsers(dest="action", required=True)
    positions: dict[str, dict[str, Any]] = {
        "id": {},
        "step": {"choices": list(STEPS)},
        "n": {"type": int, "nargs": "+"},
    }
    for name, count in {"arrived": 0, "start": 0, "part": 3, "finish": 2, "publish": 1, "failed": 0}.items():
        action = actions.add_parser(name, parents=[options])
        for position in list(positions)[:count]:
            action.add_argument(position, **positions[position])
    return parser


if __name__ == "__main__":
    main()
