"""SIGTERM and Ctrl-C as something that can be waited for beside pipes and processes."""

import signal
import socket

_open_sockets: list[socket.socket] = []  # A signal may come until the process ends.


def stop_signals() -> socket.socket:
    """Becomes readable once the process is told to stop, whichever thread the signal lands on."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    _open_sockets.extend([reader, writer])
    signal.set_wakeup_fd(writer.fileno())
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    return reader
