"""Kernels of a package outside alight: cached until anything that they freeze is edited."""

import os
import subprocess
import sys

import pytest

PACKAGE = {
    "__init__": "",
    "unrelated": "X = 1",
    "constants": "import numpy as np\nGAIN = 2.0\nOFFSETS = np.zeros(2000)\nUNUSED = 1",
    "plain": "def halved(x):\n    return x / 2",
    "pairs": "from collections import namedtuple\nPair = namedtuple('Pair', 'a b')",
    "inner": """
from alight_sim.jit import compile_shared, kernel
from outside import constants, plain, unrelated
compile_shared(plain)
@kernel
def inner(x):
    return plain.halved(x) + constants.OFFSETS[1000] + 1
""",
    "__main__": """
from alight_sim.jit import kernel
from outside.inner import inner
from outside.pairs import Pair
@kernel
def outer(pair):
    return GAIN * inner(pair.a)
from outside.constants import GAIN
print(outer(Pair(4.0, 6.0)), len(outer.stats.cache_hits))
""",
}
EDITS = [
    ("unrelated", "1", "2", 6, True),
    ("constants", "UNUSED = 1", "UNUSED = 2", 6, True),
    ("constants", "2.0", "3.0", 9, False),
    ("constants", "UNUSED", "OFFSETS[1000]", 15, False),
    ("plain", "/ 2", "/ 4", 12, False),
    ("inner", "+ 1", "+ 2", 15, False),
    ("pairs", "a b", "b a", 16.5, False),
]


@pytest.mark.thorough
def test_a_kernel_is_compiled_again_only_when_what_it_uses_changes(tmp_path):
    (package := tmp_path / "outside").mkdir()
    for name, text in PACKAGE.items():
        (package / f"{name}.py").write_text(text)

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-m", "outside"]
        result, hits = subprocess.check_output(command, cwd=tmp_path, env=environment).split()
        return float(result), hits == b"1"

    assert run() == (6, False)
    for name, old, new, *expected in EDITS:
        path = package / f"{name}.py"
        path.write_text(path.read_text().replace(old, new))
        assert run() == tuple(expected), (name, new)
