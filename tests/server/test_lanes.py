import pytest

from fitcontext_service.rpc.server.limits import lanes


class Clock:
    """Moves only when told, and makes each of `events` happen at its time."""

    def __init__(self):
        self.now, self.events = 0.0, {}

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        for moment in [moment for moment in self.events if moment <= self.now]:
            self.events.pop(moment)()


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(lanes, "time", clock := Clock())
    return clock


@pytest.fixture
def steps():
    return lanes.Lane("step", 1, 1)


def test_a_large_call_alone_never_pauses(clock, steps):
    checked = []
    checkpoint = lanes.giving_way(steps, lambda: checked.append(clock.now))
    clock.sleep(1)
    checkpoint()
    assert checked == [1]


def test_a_large_call_pauses_until_no_step_waits_or_runs(clock, steps):
    checkpoint = lanes.giving_way(steps, lambda: None)
    steps.arrivals.append(0)
    clock.events = {1.2: lambda: steps.running.add(steps.arrivals.pop()), 1.5: steps.running.clear}
    clock.sleep(1)
    checkpoint()
    assert clock.now == pytest.approx(1.5, abs=0.01)


def test_endless_steps_leave_a_large_call_half_of_the_time(clock, steps):
    checkpoint = lanes.giving_way(steps, lambda: None)
    steps.running.add("a step")
    for _ in range(10):
        clock.sleep(0.1)
        checkpoint()
    assert 1.9 < clock.now <= 2
