"""An agent loop on Anthropic's SDK that reads a book far longer than its budget.

Usage: agent_loop.py HOST:PORT MODEL
"""

import sys
from typing import Any

from anthropic import Anthropic

from fitcontext import Client, ContextTooLong

READ = {
    "name": "read",
    "description": "Returns one chapter of the book.",
    "input_schema": {"type": "object", "properties": {"chapter": {"type": "integer"}}, "required": ["chapter"]},
}


def read(chapter: int) -> str:
    return f"Chapter {chapter}. " + "The tide came in and the boats rose with it. " * 150


def main(target: str, model: str) -> None:
    history: list[Any] = [{"role": "user", "content": "Read all 30 chapters."}]
    request = {"model": model, "max_tokens": 1024, "tools": [READ], "messages": history}
    with Client(target) as client, Anthropic() as anthropic:
        chat = client.conversation(format="anthropic", budget=12_000, agent_notice=True)
        while True:
            try:
                reply: Any = chat.send(request, anthropic.messages.create)
            except ContextTooLong as error:
                sys.exit(error.user_message)
            print(chat.last_fit)
            history.append({"role": "assistant", "content": reply.content})
            calls = [block for block in reply.content if block.type == "tool_use"]
            if not calls:
                break
            results = [{"type": "tool_result", "tool_use_id": call.id, "content": read(**call.input)} for call in calls]
            history.append({"role": "user", "content": results})
    print(f"{reply.content[-1].text} The history holds {len(history)} messages.")


if __name__ == "__main__":
    main(*sys.argv[1:])
