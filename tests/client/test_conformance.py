import asyncio
import json
from contextlib import ExitStack

import pytest

from fitcontext import AsyncClient, Client, FitContextError
from tests.support.conformance import CASES_FILE, suite_text
from tests.support.server import running_server
from tests.support.simulation import as_json


def test_the_suite_is_current():
    is_current = CASES_FILE.read_text() == suite_text()
    assert is_current, "run: python -m tests.support.conformance"


@pytest.fixture(scope="module")
def replica():
    class Replica:
        def restart(self, port=0):
            stack.close()
            self.server = stack.enter_context(running_server(port=port))

    with ExitStack() as stack:
        started = Replica()
        started.restart()
        yield started


async def result(value):
    return await value if asyncio.iscoroutine(value) else value


async def answer(client, conversation, case, step, request):
    if step["do"] == "classify":
        found = await result(client.classify_error(step["status"], step["text"]))
        return {"kind": found.kind.name, "retryable": found.retryable, "limit": found.limit, "actual": found.actual}
    if step["do"] == "estimate":
        options = {name: case["options"][name] for name in ("format", "model", "tokenizer")}
        found = await result(client.estimate(request, **options))
        return {"tokens": found.tokens, "entry_tokens": found.message_tokens, "tokenizer": found.tokenizer}
    try:
        fit = await result(conversation.fit(request, usage=step.get("usage")))
    except FitContextError as error:
        return {"error": error.reason, "details": error.details}
    envelope = dict(as_json(fit.body))
    found = {"view": envelope.pop(case["key"]), "envelope": envelope, "stage": fit.stage.name}
    return found | {name: getattr(fit, name) for name in ("tokens", "tokens_before", "prefix_changed")}


async def play(kind, replica, case):
    client, messages = kind(replica.server.target, retries=10), []
    conversation = client.conversation(**case["options"])
    for step in case["steps"]:
        if step["do"] == "restart":
            replica.restart(replica.server.port)
        elif step["do"] == "resume":
            conversation = client.conversation(cursor=conversation.cursor, **case["options"])
        else:
            wanted = [json.loads(case["texts"][index]) for index in step.get("messages", ())]
            for message, new in zip(messages, wanted, strict=False):
                message.clear()
                message.update(new)
            messages[len(wanted) :] = []
            messages += wanted[len(messages) :]
            expect = dict(step["expect"])
            if "view" in expect:
                expect["view"] = [json.loads(case["texts"][index]) for index in expect["view"]]
                expect["envelope"] = json.loads(expect["envelope"])
            request = json.loads(case["envelope"]) | {case["key"]: messages}
            assert await answer(client, conversation, case, step, request) == expect
    await result(client.close())


@pytest.mark.parametrize("kind", [Client, AsyncClient])
@pytest.mark.parametrize("case", json.loads(CASES_FILE.read_text()), ids=lambda case: case["name"])
def test_case(kind, replica, case):
    asyncio.run(play(kind, replica, case))
