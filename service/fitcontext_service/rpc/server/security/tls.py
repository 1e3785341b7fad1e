"""The server's certificate, and the authorities whose clients it accepts."""

import ssl
from pathlib import Path

import grpc

from fitcontext_service.rpc.server.security.rotation import Rotating


class Tls:
    def __init__(self, cert_file: Path, key_file: Path, client_ca_file: Path | None) -> None:
        self._cert_file, self._key_file, self._is_mutual = cert_file, key_file, client_ca_file is not None
        self.files = Rotating(self._checked, cert_file, key_file, *filter(None, [client_ca_file]))
        self._in_use = self.files.value

    def credentials(self) -> grpc.ServerCredentials:
        return grpc.dynamic_ssl_server_credentials(self._in_use, self._newer, self._is_mutual)  # type: ignore[arg-type]

    def _newer(self) -> grpc.ServerCertificateConfiguration | None:
        """gRPC asks before each handshake. None keeps what it has."""
        before, self._in_use = self._in_use, self.files.value
        return None if before is self._in_use else self._in_use

    def _checked(
        self, chain: bytes, key: bytes, authorities: bytes | None = None
    ) -> grpc.ServerCertificateConfiguration:
        """gRPC would take anything, and then fail every handshake."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self._cert_file, self._key_file, password=b"")
        except OSError:
            raise ValueError("the certificate and key must be a matching pair in PEM, with no passphrase") from None
        if authorities is not None:
            try:
                context.load_verify_locations(cadata=authorities.decode("ascii", "ignore") or "none")
            except OSError:
                raise ValueError("the client authorities must be certificates in PEM") from None
        return grpc.ssl_server_certificate_configuration([(key, chain)], authorities)
