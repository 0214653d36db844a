"""The `pmgpu` command, with Parquet and Arrow added."""

import os
import signal
import sys

from pmgpu import _files, _native


def main() -> int:
    # As in the plain program, these end it at once. A namespace is safe from a kill at any point.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    words = [os.fsencode(word) for word in sys.argv[1:]]
    return _native.run_command_line(words, _files.read_columnar, _files.write_columnar)


if __name__ == "__main__":
    sys.exit(main())
