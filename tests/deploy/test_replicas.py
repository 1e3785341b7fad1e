"""Two replicas and Valkey under load, while each in turn is restarted or killed."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from fitcontext import Client, ContextTooLong
from tests.deploy.processes import free_ports
from tests.deploy.valkey_server import running_valkey
from tests.server.harness import PATIENCE, eventually, watched_server
from tests.support.dialects import DIALECTS
from tests.support.simulation import as_json, simulate


def replay(run, targets, is_over):
    """Plays a run again and again, holding each step to what one undisturbed engine answered."""
    # Given several addresses, a client uses the first that answers, as it would through a Service.
    with Client(f"ipv4:{','.join(targets)}", timeout=PATIENCE) as client:
        plays = 0
        while not is_over.is_set():
            chat = client.conversation(**run.options)
            for step in run.steps:
                try:
                    fit = chat.fit(step.request)
                except ContextTooLong as error:
                    assert str(error) == str(step.error)
                else:
                    assert (as_json(fit.body), fit.cursor) == (step.view, step.fit.cursor)
            plays += 1
    return plays


def test_a_rolling_restart_a_kill_and_the_loss_of_valkey_fail_no_call_and_change_no_view(tmp_path):
    runs, is_over = [simulate(format, seed) for seed, format in enumerate(DIALECTS)], threading.Event()
    assert all(any(step.fit.prefix_changed for step in run.fitted) for run in runs)
    with running_valkey(tmp_path) as valkey, ExitStack() as servers, ThreadPoolExecutor(len(runs)) as pool:

        def start(port):
            # Connections that are soon renewed bring calls back to a replica that has returned.
            return servers.enter_context(watched_server(*valkey.flags, "--max-connection-age-seconds", 1, port=port))

        def carries_load(replica):
            goal = replica.metric("fitcontext_fits_total") + 60
            eventually(lambda: replica.metric("fitcontext_fits_total") > goal or any(load.done() for load in loads))

        replicas = [start(port) for port in free_ports(2)]
        targets = [replica.target for replica in replicas]
        loads = [
            pool.submit(replay, run, targets[:: 1 if number % 2 else -1], is_over) for number, run in enumerate(runs)
        ]
        try:
            for place in (0, 1):
                carries_load(replicas[place])
                assert replicas[place].stop() == 0
                carries_load(replicas[1 - place])
                replicas[place] = start(replicas[place].port)
            carries_load(replicas[1])

            replicas[0].process.kill()
            carries_load(replicas[1])
            valkey.freeze()
            replicas[0] = start(replicas[0].port)
            carries_load(replicas[0])
            eventually(lambda: replicas[0].metric("fitcontext_valkey_down") == 1)
            valkey.kill()
            replicas[1].process.kill()
            carries_load(replicas[0])
        finally:
            is_over.set()
        assert sum(load.result() for load in loads) > len(runs)
