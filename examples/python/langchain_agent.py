"""A LangChain agent that reads a book far longer than its budget.

Usage: langchain_agent.py HOST:PORT MODEL, where MODEL is such as openai:gpt-4o or anthropic:claude-opus-5-5.
"""

import sys

from langchain.agents import create_agent

from fitcontext import Client, ContextTooLong
from fitcontext.adapters.langchain import FitContextMiddleware


def read(chapter: int) -> str:
    """Returns one chapter of the book."""
    return f"Chapter {chapter}. " + "The tide came in and the boats rose with it. " * 150


def main(target: str, model: str) -> None:
    with Client(target) as client:
        agent = create_agent(
            model,
            tools=[read],
            system_prompt="You are a careful reader.",
            middleware=[FitContextMiddleware(client, budget=12_000, agent_notice=True)],
        )
        try:
            state = agent.invoke({"messages": [{"role": "user", "content": "Read all 30 chapters."}]})
        except ContextTooLong as error:
            sys.exit(error.user_message)
    print(f"{state['messages'][-1].text} The history holds {len(state['messages'])} messages.")


if __name__ == "__main__":
    main(*sys.argv[1:])
