"""What `helm test` runs: has the server fit a conversation that is over its budget."""

import os
import sys
from pathlib import Path

from fitcontext import Client, FitContextError, Tls

BUDGET = 1000


def tokens():
    """Every token in the server's file, since some may have expired."""
    if "TOKEN_FILE" not in os.environ:
        return [None]
    rows = map(str.split, Path(os.environ["TOKEN_FILE"]).read_text("utf-8-sig").splitlines())
    return [row[1] if len(row) > 1 else row[0] for row in rows if row and not row[0].startswith("#")]


def tls():
    if "CA_FILE" not in os.environ:
        return None
    ca_file = Path(os.environ["CA_FILE"])
    is_private = ca_file.exists() and ca_file.stat().st_size > 0
    return Tls(ca_file if is_private else None, os.getenv("CERT_FILE"), os.getenv("KEY_FILE"))


def fit_once(target):
    turn = [{"role": "assistant", "content": "Still working. " * 50}, {"role": "user", "content": "Go on."}]
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Fix the build."}, *turn * 20]}
    failure = "the token file holds no token"
    for token in tokens():
        try:
            with Client(target, token=token, tls=tls()) as client:
                return client.fit(body, format="openai_chat", budget=BUDGET)
        except FitContextError as error:
            failure = f"{error.reason}: {error}"
            if error.reason != "UNAUTHENTICATED":
                break
    sys.exit(failure)


fit = fit_once(f"{os.environ['TARGET_HOST']}:{os.environ['TARGET_PORT']}")
print(f"{fit.stage.name}: {fit.tokens_before} tokens became {fit.tokens}, for a budget of {BUDGET}")
if not fit.tokens <= BUDGET < fit.tokens_before:
    sys.exit("the conversation was not fitted")
