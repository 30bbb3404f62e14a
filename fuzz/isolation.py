"""Runs a stage of the fuzzer in forked processes, so that a native crash or a hang costs one program."""

import json
import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

SECONDS_PER_PROGRAM = 120
OWN_FAULT = 70


def serve(work: Callable[[dict, dict], dict]) -> None:
    """Reads the request in the file that is the first argument, and writes an answer to each of its tasks.

    A task that ends its process is answered with `died`.
    """
    request = json.loads(Path(sys.argv[1]).read_text())
    tasks, folder = request["tasks"], Path(request["answers"])
    taken = multiprocessing.Value("i", 0)
    workers = {}

    def answer(index: int, content: dict) -> None:
        (folder / f"{index}.json").write_text(json.dumps(content))

    def drain(current) -> None:
        while True:
            with taken.get_lock():
                current.value = taken.value
                taken.value += 1
            if current.value >= len(tasks):
                return
            signal.alarm(SECONDS_PER_PROGRAM)
            answer(current.value, work(request, tasks[current.value]))

    def start() -> None:
        current = multiprocessing.RawValue("i", 0)
        if pid := os.fork():
            workers[pid] = current
            return
        try:
            drain(current)
        except Exception:
            print(f"fuzz: on {tasks[current.value]}\n{traceback.format_exc()}", flush=True)
            taken.value = len(tasks)
            os._exit(OWN_FAULT)
        os._exit(0)

    for _ in range(request["jobs"]):
        start()
    failed = False
    while workers:
        pid, status = os.wait()
        current, code = workers.pop(pid, None), os.waitstatus_to_exitcode(status)
        failed |= code == OWN_FAULT
        if current is not None and code not in (0, OWN_FAULT):
            answer(current.value, {"died": signal.Signals(-code).name if code < 0 else f"status {code}"})
            start()
    os._exit(OWN_FAULT if failed else 0)
