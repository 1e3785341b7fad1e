"""A real Valkey on loopback, which a test can freeze, kill and start again."""

import signal
import subprocess
from contextlib import contextmanager

import valkey

from tests.deploy.processes import free_ports
from tests.server.harness import PATIENCE, eventually

PASSWORD = "valkey-secret"


class ValkeyServer:
    def __init__(self, folder):
        [self.port], self.folder, self.password_file = free_ports(1), folder, folder / "password"
        self.password_file.write_text(f"{PASSWORD}\n")
        self.url = f"redis://127.0.0.1:{self.port}"
        self.flags = ["--valkey-url", self.url, "--valkey-password-file", self.password_file]
        # At the usual timeout, a busy machine can make a good Valkey seem down.
        self.patient_flags = [*self.flags, "--valkey-timeout-seconds", PATIENCE]
        self.client = valkey.Valkey("127.0.0.1", self.port, password=PASSWORD, socket_timeout=PATIENCE)

    def start(self, *flags):
        command = ["valkey-server", "--bind", "127.0.0.1", "--port", self.port, "--save", "", "--requirepass", PASSWORD]
        self.process = subprocess.Popen([*map(str, [*command, *flags])], cwd=self.folder, stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def entries(self):
        keys = sorted(self.client.keys())
        return dict(zip(keys, self.client.mget(keys), strict=True))

    def _answers(self):
        try:
            return self.client.ping()
        except valkey.ConnectionError:
            return False


@contextmanager
def running_valkey(folder):
    server = ValkeyServer(folder)
    try:
        server.start()
        yield server
    finally:
        server.kill()
        server.client.close()
