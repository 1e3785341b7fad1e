"""The image, run as its own user on a read-only root with no way out to the network."""

import json
import re
import secrets
from pathlib import Path

import pytest

from tests.deploy.cluster import objects
from tests.deploy.image import build
from tests.deploy.node import container_variables, expand
from tests.deploy.processes import CommandFailed, background, run, wait_for_line

COUNT_WITH_EACH_TOKENIZER = """
import json
from fitcontext import Client
client = Client("127.0.0.1:50051", token_file="/mnt/token")
names = ["o200k_base", "cl100k_base", "claude3", "claude47", "gemini", "generic"]
print(json.dumps({name: client.estimate_texts(["Hello, world!"], tokenizer=name)[0] for name in names}))
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    # In memory, as buildah copies the whole tree at each stage.
    run("mount", "-t", "tmpfs", "-o", "size=4G", "tmpfs", folder)
    try:
        yield build(folder)
    finally:
        run("umount", "--lazy", folder)


@pytest.fixture
def files(tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    (folder / "token").write_text(secrets.token_hex(24))
    return folder


def test_it_does_not_serve_without_authentication(image, files):
    with pytest.raises(CommandFailed, match=r"allow.unauthenticated"):
        run(*image.command(files), timeout=60)


def test_the_root_is_read_only_and_holds_no_source(image, files):
    with pytest.raises(CommandFailed, match="Read-only file system"):
        run(*image.command(files, "touch", "/tmp/file"))
    assert not (image.root / "source").exists()


@pytest.mark.parametrize("workers", [1, 2])
def test_it_fits_the_request_of_helm_test_and_stops_cleanly(image, files, render, client, tmp_path, workers):
    rendered = objects(render())
    [serving] = rendered["Deployment/fitcontext"]["spec"]["template"]["spec"]["containers"]
    [testing] = rendered["Pod/fitcontext-test"]["spec"]["containers"]
    server_env = container_variables(serving) | {"FITCONTEXT_TOKEN_FILE": "/mnt/token", "FITCONTEXT_WORKERS": workers}
    test_env = container_variables(testing) | {"TOKEN_FILE": "/mnt/token", "TARGET_HOST": "127.0.0.1"}
    test_command = [expand(word, test_env) for word in testing["command"]]

    log = tmp_path / "log"
    with background(image.command(files, env=server_env), log) as server:
        wait_for_line(server, log, "fitcontext is listening")
        assert re.search(r"^Uid:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text(), re.MULTILINE)[1] == "65532"
        said = run(*image.command(files, *test_command, env=test_env, beside=server))
        counts = json.loads(run(*image.command(files, "python", "-c", COUNT_WITH_EACH_TOKENIZER, beside=server)))
    assert re.fullmatch(r"KEEP_\w+: \d{4} tokens became \d{2,3}, for a budget of 1000\n", said)
    assert counts["o200k_base"] == 4
    assert counts == {name: client.estimate_texts(["Hello, world!"], tokenizer=name)[0] for name in counts}
    assert server.returncode == 0
