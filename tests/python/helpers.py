import ctypes
import os
import re
import subprocess
import sys
import textwrap
import traceback
from pathlib import Path

import numpy as np

FIXTURES = Path(__file__).parents[1] / "fixtures"


class PretendCudaArray:
    """Host memory that passes for a GPU's, with the fixture `pretend_gpu`."""

    def __init__(self, values):
        self.host = values
        self.shape, self.dtype = values.shape, values.dtype
        self.__cuda_array_interface__ = {**values.__array_interface__, "stream": 7}


def behind(cuda_array):
    """NumPy's view of what a pretended GPU holds. It lasts while `cuda_array` does."""
    interface = cuda_array.__cuda_array_interface__
    memory = (ctypes.c_byte * cuda_array.nbytes).from_address(interface["data"][0])
    return np.frombuffer(memory, interface["typestr"]).reshape(interface["shape"])


def run_python(source, *arguments, check=True):
    command = [sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert not check or done.returncode == 0, done.stderr
    return done


def run_cli(*words, status=0):
    command = [sys.executable, "-m", "pmgpu", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done


def in_child(work):
    child = os.fork()
    if child == 0:
        try:
            work()
        except BaseException:
            traceback.print_exc()
            sys.stderr.flush()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def damage(path, pattern):
    """Flips a byte where the file holds `pattern`."""
    with open(path, "r+b") as file:
        file.seek(file.read().index(pattern))
        file.write(bytes([pattern[0] ^ 0xFF]))


def ruin(path, pattern):
    """Damages the array that holds `pattern`, within a block, beyond what parity covers."""
    with open(path, "r+b") as file:
        stored = file.read()
        places = [found.start() for found in re.finditer(re.escape(pattern), stored)]
        # The parity of a short array is a copy of it. In a long one, these two share theirs.
        for place in places if len(places) > 1 else (places[0], places[0] + 65 * 4096):
            file.seek(place)
            file.write(bytes([stored[place] ^ 0xFF]))


def assert_same(found, wanted):
    assert type(found) is type(wanted)
    np.testing.assert_array_equal(found, wanted, strict=True)
