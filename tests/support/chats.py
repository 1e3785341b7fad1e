"""Short OpenAI Chat histories whose sizes are easy to work out: with the `script` rule, four letters are a token."""

from tests.support.dialects import DIALECTS, Call, Result

CHAT = DIALECTS["openai_chat"]
SCRIPT = {"format": "openai_chat", "tokenizer": "script", "model": "gpt-4o"}
CLASSIC = SCRIPT | {"preset": "classic"}


def text(label, tokens):
    return f"{label} ".ljust(4 * tokens, ".")


def user(label, tokens=10):
    return CHAT.user(text(label, tokens))


def reply(label, tokens=10):
    return CHAT.output(text(label, tokens))


def round_of(number, result=1000, said=0, tool="read", dialect=CHAT, thought=None):
    call = Call(f"call_{number}", tool, {"chapter": number})
    output = dialect.output(text(f"said{number}", said) if said else "", [call], thought)
    return output + dialect.results([Result(call, text(f"result{number}", result))])


def rounds(count, start=0, **sizes):
    return [message for number in range(start, start + count) for message in round_of(number, **sizes)]


def results(fit):
    """The label of each result in the view, or "cleared"."""
    contents = [message["content"] for message in fit.body if message["role"] == "tool"]
    return ["cleared" if "was cleared" in content else content.split()[0] for content in contents]


def labels(fit):
    """The labels of the user's and the model's texts in the view. The trim note is "[Earlier"."""
    contents = [message["content"] for message in fit.body if message["role"] != "tool" and message["content"]]
    return [paragraph.split()[0] for content in contents for paragraph in content.split("\n\n")]
