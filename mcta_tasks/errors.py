"""Failures that are shown as a message, without a traceback."""


class MctaError(Exception):
    """Says what was wrong, where, and what to do. Trying again unchanged will not help."""


class Unavailable(MctaError):
    """The store, the database or a worker went away. Trying again may help."""


class Damaged(Unavailable):
    """A stored file is not as it was written. It can be made again."""


class NoSuchRun(MctaError):
    """The store lacks a run, or its outputs."""


class GateFailed(MctaError):
    """A quality check stopped the run."""


class Held(GateFailed):
    """The last gate kept a version from being served."""
