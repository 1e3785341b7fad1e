"""Peak memory."""

import threading
from collections.abc import Callable

import psutil


def peak_growth(pid: int, work: Callable[[], object]) -> int:
    """How many bytes another process's resident memory rises during `work`, sampled every millisecond."""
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
    return int(max(*samples, process.memory_info().rss) - samples[0])
