import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fitcontext_service.rpc.server.limits.message_room import MessageRoom
from tests.server.harness import MIB, PATIENCE


class WouldWait(Exception):
    pass


def give_up():
    raise WouldWait


def enter(room, size, checkpoint=give_up):
    with room.taken_for(size, checkpoint):
        return True


def test_beside_a_huge_call_lesser_ones_run_and_another_huge_one_waits():
    room, is_waiting = MessageRoom(250_000), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        with room.taken_for(64 * MIB, give_up):
            assert enter(room, 3 * MIB)
            second = pool.submit(enter, room, 8 * MIB, is_waiting.set)
            assert is_waiting.wait(PATIENCE) and not second.done()
        assert second.result(PATIENCE)


def test_calls_that_fail_or_give_up_keep_no_room():
    room = MessageRoom(250_000)
    for _ in range(3):
        with pytest.raises(WouldWait), room.taken_for(64 * MIB, give_up):
            enter(room, 64 * MIB)
    assert enter(room, 64 * MIB)
