"""Run once for each argument, and kill -9 the run in the place that it names. Settings come from MCTA_*.

It imports everything once and forks, since starting afresh each time would take minutes.
"""

import os
import signal
import sys

from mcta_tasks.engine.quick_import import own_this_process
from mcta_tasks.gates.judge import build
from mcta_tasks.gates.validation import validate
from mcta_tasks.operations import publish
from mcta_tasks.serving.postgresql import Postgresql
from mcta_tasks.settings import load_settings
from mcta_tasks.store.bucket import Bucket
from tests.pipeline.service import AS_OF, TODAY


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def run_until(place):
    write, insert = Bucket.write, Postgresql.insert
    Bucket.write = lambda self, name, data: (write(self, name, data), name.startswith(place) and die())
    if place == "loading":
        Postgresql.insert = lambda *given: (insert(*given), die())  # the transaction is open
    if place == "going live":
        publish.go_live = die
    run = publish.begin(load_settings(), AS_OF, TODAY)
    if place.startswith("steps/"):
        build(run, place.split("/")[1])  # alone, so that no later place is passed on the way
    publish.publish(run)


if __name__ == "__main__":
    own_this_process()
    validate([])
    for place in sys.argv[1:]:
        if not (child := os.fork()):
            run_until(place)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
