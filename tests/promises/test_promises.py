"""The promises of docs/fitting.md, each at every call of seeded runs in every format."""

import json
import os
import pickle
from base64 import urlsafe_b64decode
from collections import Counter
from itertools import pairwise, product

import pytest

from fitcontext import Client, ContextTooLong, Stage
from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.engine.conversation import Call
from tests.support import rules
from tests.support.dialects import DIALECTS, JSON_DIALECTS
from tests.support.simulation import MARKER, UNKNOWN_FIELDS, as_json, counting, simulate

SEEDS = range(int(os.environ.get("PROMISE_SEEDS", 4)))
every_format = pytest.mark.parametrize("format", DIALECTS)


def runs(format, presets=("stable", "classic"), binding=(False, True), **how):
    return [simulate(format, *case, **how) for case in product(SEEDS, presets, binding)]


@every_format
def test_the_runs_reach_every_stage_and_a_refusal(format):
    steps = [step for run in runs(format) for step in run.steps]
    assert {step.fit.stage for step in steps if step.fit} == set(Stage)
    assert any(step.error for step in steps)


@every_format
def test_a_view_fits_even_when_counted_afresh(client, format):
    for run in runs(format):
        for step in run.fitted:
            afresh = client.estimate(step.view, **counting(run.options))
            assert afresh.tokens + afresh.margin_tokens <= step.fit.tokens <= run.options["budget"]


@every_format
def test_a_view_fits_when_each_one_is_reported_on(client, format):
    for run in runs(format, reports=True):
        for step in run.fitted:
            afresh = client.estimate(step.view, **counting(run.options)).tokens
            assert afresh * 0.999 <= step.fit.tokens <= run.options["budget"]  # The learnt scale is not quite 1.


@every_format
def test_a_refusal_names_the_smallest_budget_that_would_do(client, format):
    for run in runs(format):
        for step in [step for step in run.steps if step.error][:3]:
            smallest = step.error.min_budget
            assert smallest > run.options["budget"]
            assert client.fit(step.request, **run.options | {"budget": smallest}).tokens <= smallest
            with pytest.raises(ContextTooLong):
                client.fit(step.request, **run.options | {"budget": smallest - 1})


@every_format
def test_what_fits_is_untouched_and_so_is_a_view(client, format):
    for run in runs(format):
        for step in run.fitted[::3]:
            again = client.fit(step.view, **run.options)
            assert again.stage is Stage.NONE
            assert all(new is old for new, old in zip(again.body[run.key], step.view[run.key], strict=True))
    for run in runs(format, binding=[False]):
        for step in run.fitted:
            assert (step.view == step.request) == (step.fit.tokens_before <= run.options["budget"])


@every_format
def test_a_view_breaks_no_rule_that_its_input_did_not(format):
    without_cursor = [simulate(format, seed, binds=True, keeps_cursor=False) for seed in SEEDS]
    for run in runs(format) + without_cursor:
        for step in run.fitted:
            broken = rules.violations(format, step.view)
            assert "reasoning is bound to another prefix" not in broken
            assert not broken or broken - rules.violations(format, step.request, model="any") == Counter()


@every_format
def test_the_task_survives(format):
    for run in runs(format):
        for step in run.fitted:
            history, view = step.request[run.key], step.view[run.key]
            before, after = rules.summaries(format, step.request), rules.summaries(format, step.view)
            openers = [summary for summary in before if summary.opens_turn]
            pinned = [index for index in run.options.get("pinned_indexes", ()) if index < len(before)]
            needed = [summary for index, summary in enumerate(before) if summary.role == "system" or index in pinned]
            needed += openers[0], openers[-1]
            kept = "\n".join(text for summary in after for text in summary.texts)
            assert all(text in kept for summary in needed for text in summary.texts)
            assert all(history[index] in view for index in pinned if before[index].results)
            assert (after[-1].role, after[-1].results) == (before[-1].role, before[-1].results)

            newest_output = max((index for index, s in enumerate(before) if s.role == "assistant"), default=-1)
            for index in range(newest_output + 1, len(history)):
                assert not before[index].results or history[index] in view or index in step.fit.shortened


@pytest.mark.parametrize("format", JSON_DIALECTS)
def test_unknown_fields_key_order_and_big_numbers_come_back(format):
    unknown = json.dumps(UNKNOWN_FIELDS["x_vendor"])
    for run in runs(format, binding=[False]):
        for step in run.fitted:
            orders = {tuple(message) for message in step.request[run.key]}
            assert list(step.view) == list(step.request)
            assert all(step.view[key] is step.request[key] for key in step.view if key != run.key)
            for message in step.view[run.key][format == "openai_chat" :]:
                assert json.dumps(message["x_vendor"]) == unknown
                assert tuple(message) in orders


def test_a_typed_message_keeps_its_extra_parts_and_unknown_fields(client):
    future_field = b"\xfa\x07\x03new"
    result = pb.ToolResult(call_id="1", parts=[pb.Part(text="word " * 5000), pb.Part(extra=b"inner")])
    message = pb.Message(role="ROLE_TOOL", parts=[pb.Part(tool_result=result), pb.Part(extra=b"outer")])
    message.MergeFromString(future_field)
    typed = DIALECTS["typed"]
    history = [*typed.user("Read."), *typed.output("", [("1", "read", {})]), message]

    edited = client.fit(history, format="typed", budget=500).body[-1]
    assert "cut to fit" in edited.parts[0].tool_result.parts[0].text
    assert (edited.parts[0].tool_result.parts[1].extra, edited.parts[1].extra) == (b"inner", b"outer")
    assert edited.SerializeToString().endswith(future_field)


@every_format
def test_between_cuts_a_view_is_the_last_one_plus_the_new_messages(client, format):
    held = 0
    for run in runs(format):
        for last, step in pairwise(run.fitted):
            old, new = last.view[run.key], step.view[run.key]
            assert step.fit.prefix_changed == (new[: len(old)] != old)
            grown = old + step.request[run.key][len(last.request[run.key]) :]
            if run.options["preset"] == "stable" and step.fit.stage is not Stage.NONE:
                would_be = client.estimate(step.view | {run.key: grown}, **counting(run.options))
                # Near the budget a cut may come a little early, as an edit's size is known only from above.
                if would_be.tokens + would_be.margin_tokens < 0.8 * run.options["budget"]:
                    assert new == grown
                    held += 1
    assert held > 10 * len(SEEDS)


@every_format
def test_a_cold_replica_gives_the_same_answer(format):
    for run in runs(format):
        for step in run.fitted[5::13]:
            cold = Client().fit(step.request, cursor=step.cursor, **run.options)
            assert (as_json(cold.body), cold.cursor, cold.tokens) == (step.view, step.fit.cursor, step.fit.tokens)


@every_format
def test_a_call_that_is_made_again_gives_the_same_view(client, format):
    for run in runs(format, binding=[True]):
        for step in run.fitted:
            assert as_json(client.fit(step.request, cursor=step.fit.cursor, **run.options).body) == step.view


@every_format
def test_without_a_cursor_the_cut_is_the_same(format):
    for seed in SEEDS:
        with_cursor, without = simulate(format, seed), simulate(format, seed, keeps_cursor=False)
        assert [step.view for step in without.steps] == [step.view for step in with_cursor.steps]


@pytest.mark.parametrize("format", JSON_DIALECTS)
def test_plain_mode_gives_what_delta_mode_gives(client, format):
    for run in runs(format, presets=["stable"]):
        policy = {key: value for key, value in run.options.items() if key in ("never_clear_tools", "pinned_indexes")}
        for step in run.fitted[::4]:
            conversation = {"format": f"FORMAT_{format.upper()}", "tokenizer": run.options.get("tokenizer")}
            conversation["request_json"] = json.dumps(step.request, indent=1)
            request = pb.FitContextRequest(
                conversation=conversation, budget=run.options["budget"], policy=policy, cursor=step.cursor
            )
            fit = client._transport._handlers.FitContext(request, Call()).fit
            assert (json.loads(fit.request_json), fit.cursor) == (step.view, step.fit.cursor)


@pytest.mark.parametrize("format", JSON_DIALECTS)
def test_plain_mode_keeps_the_messages_when_only_the_notice_is_added(client, format):
    request = DIALECTS[format].request("Be brief.", DIALECTS[format].user("Half an emoji: \ud83d"))
    conversation = {"format": f"FORMAT_{format.upper()}", "request_json": json.dumps(request)}
    plain = pb.FitContextRequest(conversation=conversation, budget=10_000, policy={"agent_notice": True})
    view = json.loads(client._transport._handlers.FitContext(plain, Call()).fit.request_json)
    assert view == client.fit(request, format=format, budget=10_000, agent_notice=True).body


@every_format
def test_no_text_is_kept(format):
    client, run = Client(), simulate(format, 1)
    conversation = client.conversation(**run.options)
    for step in run.fitted:
        cursor = conversation.fit(step.request).cursor
        assert MARKER.encode() not in urlsafe_b64decode(cursor[3:] + "==")
    engine = client._transport._handlers.engine
    held = pickle.dumps([engine._catalog.cache.memory._entries, engine._histories.memory._entries])
    assert len(held) > 10_000
    assert not any(word.encode() in held for word in (MARKER, "chapter", "call_0"))
    assert not any(
        MARKER in f"{step.error} {step.error.details}" for run in runs(format) for step in run.steps if step.error
    )
