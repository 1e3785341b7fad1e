"""An agent that knows nothing of fitcontext: it sends its whole history, and the proxy fits it.

Usage: agent.py PROXY_URL MODEL, with the proxy's key in LITELLM_API_KEY.
"""

import json
import os
import sys
from typing import Any

from openai import OpenAI

CHAPTER = {"type": "object", "properties": {"chapter": {"type": "integer"}}, "required": ["chapter"]}
TOOLS: Any = [{"type": "function", "function": {"name": "read", "parameters": CHAPTER}}]


def read(chapter: int) -> str:
    return f"Chapter {chapter}. " + "The tide came in and the boats rose with it. " * 150


def main(url: str, model: str) -> None:
    proxy = OpenAI(base_url=url, api_key=os.environ["LITELLM_API_KEY"])
    messages: list[Any] = [{"role": "user", "content": "Read all 30 chapters."}]
    while True:
        reply = proxy.chat.completions.create(model=model, messages=messages, tools=TOOLS).choices[0].message
        messages.append(reply.model_dump(exclude_none=True))
        if not reply.tool_calls:
            break
        for call in messages[-1]["tool_calls"]:
            result = read(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    print(f"{reply.content} The history holds {len(messages)} messages.")


if __name__ == "__main__":
    main(*sys.argv[1:])
