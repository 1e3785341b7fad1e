"""Throwaway certificates, laid out as cert-manager lays out a Secret."""

from tests.deploy.processes import run

_NEW_CERTIFICATE = ("openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-days", "2")


def issue(folder, host):
    """A certificate for `host` and loopback, signed by a new authority."""
    folder.mkdir()
    run(*_NEW_CERTIFICATE, "-subj", f"/CN={folder.name} authority", "-keyout", "ca.key", "-out", "ca.crt", cwd=folder)
    run(
        *_NEW_CERTIFICATE,
        *("-subj", f"/CN={host}", "-CA", "ca.crt", "-CAkey", "ca.key", "-keyout", "tls.key", "-out", "tls.crt"),
        *("-addext", f"subjectAltName=DNS:{host},IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"),
        cwd=folder,
    )
    return {name: (folder / name).read_text() for name in ("ca.crt", "tls.crt", "tls.key")}
