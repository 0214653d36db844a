import json
import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import pmgpu


def test_records_keep_their_numbers_and_bytes(ns, path):
    log = ns.log("events")
    assert (log.append(b"a"), log.append(b""), log.extend(iter([b"c", b"d"]))) == (
        0,
        1,
        range(2, 4),
    )
    assert log.extend([]) == range(4, 4)
    log.truncate(before=1)
    assert (log.first, log.end, len(log), log[2], log[-1]) == (1, 4, 3, b"c", b"d")
    assert list(log.read(2, 3)) == [b"c"]
    assert list(log.read(2, 99)) == [b"c", b"d"]
    assert list(reversed(log)) == [b"d", b"c", b""]
    ns.close()
    with pmgpu.open(path) as reader:
        assert reader.kind("events") == "log"
        assert list(reader["events"]) == list(reader.log("events")) == [b"", b"c", b"d"]


def test_any_host_buffer_is_a_record(ns):
    matrix = np.arange(12, dtype=np.float32).reshape(3, 4)
    log = ns.log("rows")
    log.extend([bytearray(b"ab"), memoryview(b"abcd")[::2], matrix.T])
    log.extend(matrix)
    assert list(log) == [b"ab", b"ac", matrix.T.tobytes(), *(row.tobytes() for row in matrix)]


def test_wrong_input_is_named_and_appends_nothing(ns, path):
    log = ns.log("events")
    log.append(b"a")
    ns["x"] = np.ones(3)
    for kind, words, call in [
        (TypeError, "encode text", lambda: log.extend([b"b", "text"])),
        (TypeError, "not int", lambda: log.append(5)),
        (TypeError, "bytes of objects", lambda: log.append(np.array(["a", None]))),
        (TypeError, "several records", lambda: log.extend(b"abc")),
        (TypeError, "no log", lambda: ns.log("x")),
        (IndexError, "records 0 to 0", lambda: log[1]),
        (IndexError, "record -2", lambda: log[-2]),
        (TypeError, "slice", lambda: log[0:1]),
        (ValueError, "numbered from 0", lambda: log.read(-1)),
        (ValueError, "ends at 1", lambda: list(log.follow(2))),
        (ValueError, "ends at 1", lambda: log.truncate(before=2)),
        (KeyError, "not found", lambda: pmgpu.open(path).log("other")),
        (PermissionError, "open for reading", lambda: pmgpu.open(path).log("events").append(b"")),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert list(log) == [b"a"]


def test_iterating_ends_where_the_log_did(ns):
    log = ns.log("events")
    log.extend([b"a", b"b"])
    for record in log:
        log.append(record)
    assert list(log) == [b"a", b"b", b"a", b"b"]


def test_looking_it_up_for_each_append_makes_no_commits(ns):
    ns.log("events").append(b"a")
    generation = ns.info().generation
    with ThreadPoolExecutor(4) as pool:
        numbers = list(pool.map(lambda i: ns.log("events").append(bytes([i])), range(12)))
    assert [ns["events"][number] for number in numbers] == [bytes([i]) for i in range(12)]
    assert ns.info().generation == generation


def test_it_is_no_part_of_a_transaction(ns):
    with suppress(ZeroDivisionError), ns.transaction():
        ns["x"] = np.ones(3)
        ns.log("events").append(b"kept")
        raise ZeroDivisionError
    assert (list(ns), list(ns["events"])) == (["events"], [b"kept"])


def test_a_new_log_of_that_name_is_another(ns):
    old = ns.log("events")
    old.append(b"a")
    del ns["events"]
    assert ns.log("events").append(b"b") == 0
    with pytest.raises(pmgpu.ChangedError):
        old.append(b"c")
    assert list(pickle.loads(pickle.dumps(ns["events"]))) == [b"b"]


def echo(log, answers):
    for record in log.follow(timeout=60):
        if not record:
            return
        answers.send(record)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_another_process_follows(ns, start):
    context = multiprocessing.get_context(start)
    answers, sender = context.Pipe(duplex=False)
    log = ns.log("events")
    child = context.Process(target=echo, args=(log, sender))
    child.start()
    for length in [1, 5000, 400_000] * 10:
        log.append(b"x" * length)
        assert answers.poll(60)
        assert answers.recv() == b"x" * length
    log.append(b"")
    child.join(60)
    assert child.exitcode == 0


def test_following_ends_by_its_timeout_or_a_close(ns):
    log = ns.log("events")
    log.append(b"a")
    assert list(log.follow(timeout=0)) == list(log.follow(timeout=0.01)) == [b"a"]
    threading.Timer(0.05, ns.close).start()
    with pytest.raises(ValueError, match="closed"):
        list(log.follow())


def test_the_command_line_lists_and_copies_one_that_is_open(ns, path, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "pmgpu", *map(str, arguments), "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    ns.log("events").extend([b"a", b"b", b"c"])
    ns.log("events").truncate(before=1)
    (listed,) = run("ls", path)["objects"]
    assert (listed["kind"], listed["first"], listed["records"]) == ("log", 1, 2)
    run("copy", path, tmp_path / "copy.pm")
    assert list(pmgpu.open(tmp_path / "copy.pm")["events"]) == [b"b", b"c"]
