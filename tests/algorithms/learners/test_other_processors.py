"""The scorers, compiled for a processor other than this one."""

import os
import subprocess
import sys
from pathlib import Path


def test_a_processor_without_wide_vectors_gets_the_same_answers(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    environment = os.environ | generic | {"NUMBA_CACHE_DIR": str(tmp_path)}
    files = [Path(__file__).with_name(name) for name in ("test_linear.py", "test_scorers.py")]
    options = "-q", "-p", "no:cacheprovider", "-k", "equals"
    command = [sys.executable, "-m", "pytest", *options, *files]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
