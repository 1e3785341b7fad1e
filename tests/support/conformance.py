"""Writes the clients' conformance suite, taking the expected answers from plain mode."""

import json
from pathlib import Path

from google.protobuf import json_format

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.engine.conversation import Call as ServiceCall
from fitcontext_service.errors import Refusal
from fitcontext_service.rpc.handlers import Handlers
from fitcontext_service.settings import EngineSettings
from tests.support.dialects import DIALECTS, Call, Result

CASES_FILE = Path(__file__).parents[2] / "clients" / "conformance" / "cases.json"
CHAT = DIALECTS["openai_chat"]
CONVERSATION_OPTIONS = ("format", "model", "tokenizer")


class Case:
    def __init__(self, name, dialect, envelope=None, **options):
        self.dialect, self.cursor, self.handlers = dialect, "", Handlers(EngineSettings())
        self.options = {"format": dialect.name, "budget": 900, "model": "gpt-4o", "tokenizer": "script"} | options
        request = dialect.request("Be brief.", [])
        self.history = request.pop(dialect.key) + dialect.user("Read the book. Прочитай книгу. 📚")
        self.envelope, self.texts, self.steps = request | (envelope or {}), {}, []
        self.data = {"name": name, "options": self.options, "key": dialect.key, "envelope": json.dumps(self.envelope)}

    def grow(self, rounds, length=40, **step):
        for _ in range(rounds):
            number = len(self.history)
            call = Call(f"call_{number}", "read", {"chapter": number})
            results = self.dialect.results([Result(call, f'Line "{number}" <é>.\n' * length)])
            unknown = {} if self.dialect.name == "typed" else {"x_vendor": {"big": 2**70 + 1}}
            said = self.dialect.output(f"On to part {number}. " * 12, [call])
            self.history += [message | unknown for message in said + results]
            self.fit(**step)
        return self

    def change(self, index, old, new):
        self.history[index] = json.loads(json.dumps(self.history[index]).replace(old, new))
        return self.fit()

    def do(self, action):
        self.steps.append({"do": action})
        return self

    def fit(self, usage=None):
        policy = {key: value for key, value in self.options.items() if key not in (*CONVERSATION_OPTIONS, "budget")}
        if "preset" in policy:
            policy["preset"] = f"PRESET_{policy['preset'].upper()}"
        request = pb.FitContextRequest(
            conversation=self._conversation(),
            budget=self.options["budget"],
            policy=policy,
            cursor=self.cursor,
            last_usage_json=usage and json.dumps(usage),
        )
        try:
            fit = self.handlers.FitContext(request, ServiceCall()).fit
        except Refusal as refusal:
            expect = {"error": refusal.reason.name, "details": refusal.details}
        else:
            self.cursor, view = fit.cursor, self._view(fit)
            expect = {"view": self._indexes(view.pop(self.dialect.key)), "envelope": json.dumps(view)}
            expect |= {"stage": pb.Stage.Name(fit.stage).removeprefix("STAGE_")}
            expect |= {name: getattr(fit, name) for name in ("tokens", "tokens_before", "prefix_changed")}
        step = {"do": "fit", "messages": self._indexes(self.history), "expect": expect}
        self.steps.append(step | ({"usage": usage} if usage else {}))
        return self

    def estimate(self):
        request = pb.EstimateTokensRequest(conversation=self._conversation())
        estimate = self.handlers.EstimateTokens(request, ServiceCall()).estimate
        expect = {
            "tokens": estimate.tokens,
            "entry_tokens": list(estimate.entry_tokens),
            "tokenizer": estimate.tokenizer,
        }
        self.steps.append({"do": "estimate", "messages": self._indexes(self.history), "expect": expect})
        return self

    def classify(self, status, text):
        answer = self.handlers.ClassifyError(pb.ClassifyErrorRequest(http_status=status, text=text), ServiceCall())
        expect = {"kind": pb.ErrorKind.Name(answer.kind).removeprefix("ERROR_KIND_"), "retryable": answer.retryable}
        expect |= {name: getattr(answer, name) if answer.HasField(name) else None for name in ("limit", "actual")}
        self.steps.append({"do": "classify", "status": status, "text": text, "expect": expect})
        return self

    def _conversation(self):
        options = {name: self.options[name] for name in CONVERSATION_OPTIONS}
        conversation = pb.Conversation(**options | {"format": f"FORMAT_{options['format'].upper()}"})
        if self.dialect.name != "typed":
            conversation.request_json = json.dumps(self.envelope | {self.dialect.key: self.history})
            return conversation
        entries = [{"message": message} for message in self.history]
        return json_format.ParseDict({"entries": entries, "tools": self.envelope["tools"]}, conversation)

    def _view(self, fit):
        if fit.request_json:
            return json.loads(fit.request_json)
        edits = {
            edit.id: json_format.MessageToDict(edit.message, preserving_proto_field_name=True) for edit in fit.new_edits
        }
        edited = (edits[id] for id in fit.edit_ids)
        return self.envelope | {"messages": [self.history[index] if index >= 0 else next(edited) for index in fit.view]}

    def _indexes(self, messages):
        return [self.texts.setdefault(json.dumps(message), len(self.texts)) for message in messages]


def cases():
    for name, dialect in DIALECTS.items():
        yield Case(f"a growing conversation in {name}", dialect, agent_notice=True).grow(9).grow(1, 400).estimate()
    yield Case("the classic preset with a pin", CHAT, preset="classic", pinned_indexes=[3]).grow(9)
    yield Case("a tool that is never cleared", CHAT, never_clear_tools=["read"], trimmed_note="[Trimmed.]").grow(6)
    yield Case("a restart in mid-conversation", CHAT).grow(5).do("restart").grow(3).do("restart").fit()
    yield Case("a stored cursor", DIALECTS["anthropic"]).grow(5).do("resume").grow(1).do("restart").do("resume").grow(2)
    yield (
        Case("an old message changed in place", CHAT)
        .grow(2)
        .change(3, "Line", "A longer line")
        .grow(7)
        .change(1, "book", "play")
    )
    yield Case("a lone surrogate", CHAT).grow(1).change(1, "book", "half \\ud835 a pair").grow(9)
    yield Case("usage corrects the count", CHAT, budget=2000).grow(1).grow(1, usage={"prompt_tokens": 1200}).grow(4)
    rewound = Case("going back to an earlier message", CHAT).grow(7)
    del rewound.history[6:]
    yield rewound.fit().grow(3)

    yield Case("too long, and then short enough", CHAT).change(1, "book", "b" * 4000).change(1, "b" * 4000, "book")
    yield Case("history on the server", DIALECTS["openai_responses"], {"previous_response_id": "resp_1"}).fit()
    yield Case("the wrong format", DIALECTS["anthropic"], format="openai_chat").fit()
    yield Case("a malformed message", CHAT).grow(1).change(2, '"assistant"', '"narrator"')
    yield Case("nested too deeply", CHAT).grow(1).change(2, str(2**70 + 1), "[" * 210 + "]" * 210)
    yield Case("a budget of zero", CHAT, budget=0).fit()
    yield Case("a share out of range", CHAT, free_share=1.5).fit()
    yield Case("an unknown tokenizer", CHAT, tokenizer="no_such_tokenizer").fit()
    errors = Case("provider errors", CHAT).classify(400, "prompt is too long: 210000 tokens > 200000 maximum")
    yield errors.classify(429, "Rate limit reached. Please try again in 2s.").classify(None, "Overloaded")


def suite_text():
    lines = [json.dumps(case.data | {"texts": list(case.texts), "steps": case.steps}) for case in cases()]
    return "[\n" + ",\n".join(lines) + "\n]\n"


if __name__ == "__main__":
    CASES_FILE.write_text(suite_text())
