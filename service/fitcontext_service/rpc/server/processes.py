"""Several workers, each in a process of its own.

One pipe joins each to the parent. The worker first sends whether it started, then its totals whenever asked. The end of
the pipe tells it to stop, so a parent that is killed outright leaves no orphans.
"""

import multiprocessing
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from fitcontext_service.rpc.server.signals import stop_signals
from fitcontext_service.rpc.server.telemetry.metrics import Totals
from fitcontext_service.rpc.server.worker import Worker
from fitcontext_service.settings import ServerSettings

_ANSWER_SECONDS = 2
_EXIT_SECONDS = 5  # Beyond the grace, for the last exports.


class WorkerProcesses:
    """Make it before any thread or gRPC object, as neither survives a fork. That is also why none is ever replaced."""

    def __init__(self, settings: ServerSettings) -> None:
        if sys.platform != "linux":
            raise ValueError("several workers need Linux, which spreads a port's connections among processes")
        self._grace_seconds = settings.grace_seconds
        self._pipes: list[Connection] = []
        self._processes: list[BaseProcess] = []
        self._last_totals: dict[Connection, Totals] = {}
        self._pipes_lock = threading.Lock()
        forking = multiprocessing.get_context("fork")
        for _ in range(settings.workers):
            ours, theirs = forking.Pipe()
            self._pipes.append(ours)
            self._processes.append(forking.Process(target=_work, args=(settings, theirs, self._pipes)))
            self._processes[-1].start()
            theirs.close()
        if problems := [problem for problem in map(_start_problem, self._pipes) if problem]:
            self.stop()
            raise ValueError(problems[0])

    @property
    def sentinels(self) -> list[int]:
        """Each becomes readable when its worker ends."""
        return [process.sentinel for process in self._processes]

    def totals(self) -> list[Totals]:
        """A worker that is slow to answer counts as it last did, so that no counter seems to fall."""
        with self._pipes_lock:
            deadline = time.monotonic() + _ANSWER_SECONDS
            for pipe in self._pipes:
                with suppress(OSError, EOFError):
                    while pipe.poll():  # Late answers to an earlier request.
                        self._last_totals[pipe] = pipe.recv()
                    pipe.send(None)
            for pipe in self._pipes:
                with suppress(OSError, EOFError):
                    if pipe.poll(max(deadline - time.monotonic(), 0)):
                        self._last_totals[pipe] = pipe.recv()
            return list(self._last_totals.values())

    def stop(self) -> None:
        with self._pipes_lock:
            for pipe in self._pipes:
                pipe.close()
        deadline = time.monotonic() + self._grace_seconds + _EXIT_SECONDS
        for process in self._processes:
            process.join(max(deadline - time.monotonic(), 0))
            process.kill()
            process.join()


def _start_problem(pipe: Connection) -> str | None:
    try:
        return pipe.recv()  # type: ignore[no-any-return]
    except EOFError, OSError:
        return "a worker ended as it started"


def _work(settings: ServerSettings, parent: Connection, inherited: list[Connection]) -> None:
    for pipe in inherited:  # A pipe ends only when every copy of the parent's end is closed.
        pipe.close()
    stop_signal = stop_signals()
    try:
        worker = Worker(settings)
    except ValueError as error:
        parent.send(str(error))
        return
    with suppress(EOFError, OSError):
        parent.send(None)
        while stop_signal not in wait([stop_signal, parent]):
            parent.recv()
            parent.send(worker.totals())
    worker.stop()
