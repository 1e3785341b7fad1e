"""Builds the Dockerfile with buildah, and runs the image with no container engine. Both need root."""

import json
import os
import re
import ssl
from dataclasses import dataclass
from pathlib import Path

from tests.deploy.processes import ROOT, run

# Runs in a mount namespace of its own. The arguments: the image's root, a folder to show at /mnt, the command.
_ENTER = """
root=$1 files=$2; shift 2
mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount -t proc proc "$root/proc"
mount --bind /dev/null "$root/dev/null"
mount --bind /dev/urandom "$root/dev/urandom"
mount --bind -o ro "$files" "$root/mnt"
exec "$@"
"""


@dataclass
class Image:
    root: Path
    config: dict

    def command(self, files, *words, env=None, beside=None):
        """Runs `words`, or the image's own command, as the image's user on a read-only root.

        Its network holds only a loopback: a new one, or that of the process `beside`.
        """
        network = ["nsenter", f"--target={beside.pid}", "--net"] if beside else ["unshare", "--net"]
        variables = [*self.config["Env"], *(f"{name}={value}" for name, value in (env or {}).items())]
        return [
            *(*network, "unshare", "--mount", "sh", "-euc", f"ip link set lo up{_ENTER}", "enter", self.root, files),
            *("chroot", f"--userspec={self.config['User']}", self.root, "env", "--ignore-environment", *variables),
            *(words or self.config["Entrypoint"] + self.config["Cmd"]),
        ]


def build(folder):
    def buildah(*arguments):
        storage = ("--root", folder / "store", "--runroot", folder / "run", "--storage-driver", "vfs")
        return run("buildah", *storage, *arguments, env=os.environ | {"BUILDAH_ISOLATION": "chroot"}, timeout=1200)

    # Debian with conda-forge's Python stands in for the real base, so that the test needs no image registry.
    run("debootstrap", "--variant=minbase", "--include=ca-certificates", "bookworm", folder / "base", timeout=1200)
    version = re.search(r"BASE=python:([\d.]+)", (ROOT / "Dockerfile").read_text())[1]
    run(
        *("micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"),
        *("--prefix", folder / "base/opt/python", "--relocate-prefix", "/opt/python", f"python={version}"),
        timeout=1200,
    )
    (folder / "base/usr/local/bin/python3").symlink_to("/opt/python/bin/python3")
    base = buildah("from", "scratch").strip()
    buildah("add", "--quiet", base, folder / "base", "/")
    buildah("commit", "--quiet", "--rm", base, "localhost/base")

    # While it builds, pip trusts the authorities that this machine trusts. Neither file enters the image.
    authorities = os.getenv("PIP_CERT") or ssl.get_default_verify_paths().cafile
    (folder / "pip.conf").write_text("[global]\ncert = /run/authorities.crt\n")
    buildah(
        *("build", "--pull-never", "--build-arg", "BASE=localhost/base", "--tag", "localhost/fitcontext"),
        *("--volume", f"{authorities}:/run/authorities.crt:ro", "--volume", f"{folder}/pip.conf:/etc/pip.conf:ro"),
        ROOT,
    )
    config = json.loads(buildah("inspect", "--type", "image", "localhost/fitcontext"))["OCIv1"]["config"]
    container = buildah("from", "--pull-never", "localhost/fitcontext").strip()
    return Image(Path(buildah("mount", container).strip()), config)
