"""Peak memory."""

import threading
from collections.abc import Callable

import psutil


def peak_growth(pid: int, work: Callable[[], object]) -> int:
    samples = resident_sizes(pid, work)
    return max(samples) - samples[0]


def resident_sizes(pid: int, work: Callable[[], object]) -> list[int]:
    """Another process's resident bytes before `work`, at every millisecond of it, and after it."""
    process, done = psutil.Process(pid), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.001):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return [*samples, process.memory_info().rss]
