"""Numba's cache, in a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mcta_tasks

CALLER = """
from mcta_tasks.model.kernels import kernel
from mcta_tasks.model.called import number

@kernel
def twice():
    return 2 * number()
"""
CALLED = "from mcta_tasks.model.kernels import kernel\n@kernel\ndef number():\n    return {}\n"
ASK = "from mcta_tasks.model.caller import twice; print(twice(), sum(twice.stats.cache_hits.values()))"


@pytest.fixture
def model():
    shutil.copytree(Path(mcta_tasks.__file__).parent, "mcta_tasks", ignore=shutil.ignore_patterns("__py*"))
    Path("mcta_tasks/model/caller.py").write_text(CALLER)
    Path("mcta_tasks/model/called.py").write_text(CALLED.format(1))
    return Path("mcta_tasks/model")


def result_and_cache_hits(**variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.check_output([sys.executable, "-B", "-c", ASK], env=environment | variables).split()


def test_a_kernel_is_compiled_again_after_an_edit_of_one_that_it_calls(model):
    assert [result_and_cache_hits() for _ in range(2)] == [[b"2", b"0"], [b"2", b"1"]]
    (model / "called.py").write_text(CALLED.format(3))
    assert result_and_cache_hits() == [b"6", b"0"]


def test_kernels_run_where_neither_the_install_nor_the_home_folder_is_writable(model, tmp_path):
    (model / "__pycache__").touch()  # a file in the way stops even root
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "TMPDIR": str(tmp_path)}
    assert [result_and_cache_hits(**nowhere) for _ in range(2)] == [[b"2", b"0"], [b"2", b"1"]]
    next(tmp_path.glob("mcta_kernels_*")).chmod(0o777)  # anyone could now have planted code there
    assert result_and_cache_hits(**nowhere) == [b"2", b"0"]
