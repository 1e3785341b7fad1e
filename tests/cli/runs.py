"""Generated agent runs, saved as files."""

import json
import random

WORDS = ["the", "test", "reads", "config", "module", "returns", "error", "value", "patch", "index", "server", "line"]


def agent_run(calls, seed=1, result_words=(100, 1500), turn_length=25, model="gpt-4o"):
    """An `openai_chat` request that took that many calls, the last of them still awaited."""
    rng = random.Random(seed)

    def text(least, most):
        return " ".join(rng.choices(WORDS, k=rng.randint(least, most)))

    messages = [{"role": "system", "content": text(200, 200)}, {"role": "user", "content": text(40, 80)}]
    for call in range(1, calls):
        if call % turn_length == 0:
            messages += [{"role": "assistant", "content": text(50, 200)}, {"role": "user", "content": text(10, 60)}]
            continue
        function = {"name": "read_file", "arguments": json.dumps({"path": f"src/part_{call}.py"})}
        calls_made = [{"id": f"call_{call}", "type": "function", "function": function}]
        messages += [
            {"role": "assistant", "content": text(10, 250), "tool_calls": calls_made},
            {"role": "tool", "tool_call_id": f"call_{call}", "content": text(*result_words)},
        ]
    return {"model": model, "temperature": 0.5, "messages": messages}


def reading_run(format, results):
    """A request in which the model read each of these results in turn."""
    messages = [_text(format, "user", "Read them all.")]
    for number, result in enumerate(results):
        messages += _round(format, f"call_{number}", result)
    return {{"gemini": "contents", "openai_responses": "input"}.get(format, "messages"): messages}


def save(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


def _text(format, role, text):
    if format == "gemini":
        return {"role": role, "parts": [{"text": text}]}
    return {"role": role, "content": [{"text": text}] if format == "bedrock" else text}


def _round(format, id, result):
    match format:
        case "openai_chat":
            call = {"id": id, "type": "function", "function": {"name": "read", "arguments": "{}"}}
            return [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": id, "content": result},
            ]
        case "openai_responses":
            return [
                {"role": "assistant", "content": "Reading."},
                {"type": "function_call", "call_id": id, "name": "read", "arguments": "{}"},
                {"type": "function_call_output", "call_id": id, "output": result},
            ]
        case "anthropic":
            return [
                {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": "read", "input": {}}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": result}]},
            ]
        case "gemini":
            return [
                {"role": "model", "parts": [{"functionCall": {"name": "read", "args": {}}}]},
                {"role": "user", "parts": [{"functionResponse": {"name": "read", "response": {"output": result}}}]},
            ]
        case "bedrock":
            return [
                {"role": "assistant", "content": [{"toolUse": {"toolUseId": id, "name": "read", "input": {}}}]},
                {"role": "user", "content": [{"toolResult": {"toolUseId": id, "content": [{"text": result}]}}]},
            ]
