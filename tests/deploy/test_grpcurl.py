import json
import subprocess

from tests.docs.pages import blocks


def test_the_readmes_command_fits_a_request(server):
    [command] = [block for block in blocks("README.md", "sh") if block.startswith("grpcurl")]
    output = subprocess.check_output(command.replace("127.0.0.1:50051", server.target), shell=True)
    fit = json.loads(output)["fit"]
    assert fit["stage"] == "STAGE_NONE"
    assert json.loads(fit["request_json"])["messages"] == [{"role": "user", "content": "Hello"}]
