"""What pmgpu raises. Each is one of Python's usual exceptions too."""

import errno

from pmgpu import _native


class Error(Exception):
    """The base of all that the library reports. Wrong arguments may also raise a plain built-in."""

    code = "io"
    """As `Errc` names it in C++, and the command line in JSON."""

    def __str__(self) -> str:
        # KeyError would quote the message, and OSError put its number first.
        return str(self.args[-1]) if self.args else ""


class InvalidArgumentError(Error, ValueError):
    code = "invalid_argument"


class OutOfRangeError(InvalidArgumentError, IndexError):
    pass


class NotFoundError(Error, KeyError):
    """No such object, vertex or column."""

    code = "not_found"


class MissingFileError(Error, FileNotFoundError):
    code = "not_found"


class AlreadyExistsError(Error, FileExistsError):
    code = "already_exists"


class WrongTypeError(Error, TypeError):
    code = "wrong_type"


class BadInputError(Error, ValueError):
    """A file is malformed, of an unknown format, or no namespace."""

    code = "bad_input"


class DamagedError(Error, OSError):
    """Stored bytes are missing or fail their checksum."""

    code = "damaged"


class DeviceMissingError(Error, OSError):
    """What is needed lies on a device of the namespace that cannot be used."""

    code = "device_missing"


class BusyError(Error, BlockingIOError):
    """Another writer, transaction, edit or view is in the way."""

    code = "busy"


class ReadOnlyError(Error, PermissionError):
    code = "read_only"


class StorageError(Error, OSError):
    """The operating system reported a failure, such as a full disk."""


class OverBudgetError(Error, MemoryError):
    code = "over_budget"


class GpuError(Error, RuntimeError):
    """There is no usable GPU, the path that was named cannot be used, or CUDA failed."""

    code = "cuda"


class ChangedError(Error, RuntimeError):
    """The object was changed or replaced after this handle saw it."""

    code = "changed"


class TimedOutError(Error, TimeoutError):
    code = "timed_out"


class ExactOverflowError(Error, OverflowError):
    code = "overflow"


class ShardLostError(Error, ConnectionError):
    """A shard's worker or namespace is gone."""

    code = "shard_lost"


_BY_CODE: dict[str, tuple[type[Error], int]] = {
    "invalid_argument": (InvalidArgumentError, 0),
    "not_found": (NotFoundError, 0),
    "already_exists": (AlreadyExistsError, errno.EEXIST),
    "wrong_type": (WrongTypeError, 0),
    "not_a_namespace": (BadInputError, 0),
    "unsupported_format": (BadInputError, 0),
    "damaged": (DamagedError, errno.EIO),
    "busy": (BusyError, errno.EBUSY),
    "read_only": (ReadOnlyError, errno.EROFS),
    "no_space": (StorageError, errno.ENOSPC),
    "over_budget": (OverBudgetError, 0),
    "path_unavailable": (GpuError, 0),
    "no_gpu": (GpuError, 0),
    "cuda": (GpuError, 0),
    "bad_input": (BadInputError, 0),
    "io": (StorageError, errno.EIO),
    "changed": (ChangedError, 0),
    "timed_out": (TimedOutError, errno.ETIMEDOUT),
    "device_missing": (DeviceMissingError, errno.ENODEV),
    "overflow": (ExactOverflowError, 0),
}
_BY_ERRNO: dict[int, type[Error]] = {
    errno.ENOENT: MissingFileError,
    errno.EACCES: ReadOnlyError,
    errno.EPERM: ReadOnlyError,
}


def _from_native(
    code: str, message: bytes, *, number: int, is_mapped: bool, is_out_of_range: bool
) -> Error:
    kind, usual_number = _BY_CODE[code]
    kind = OutOfRangeError if is_out_of_range else _BY_ERRNO.get(number, kind)
    text = message.decode(errors="backslashreplace")
    if is_mapped:
        text += (
            " (what numpy(), cuda(), np.asarray() and DLPack give is such a map; a slice is a copy)"
        )
    error = kind(number or usual_number, text) if issubclass(kind, OSError) else kind(text)
    error.code = code
    return error


_native.translate_errors(_from_native)
