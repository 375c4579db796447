"""Throwaway certificate authorities, and the certificates that they sign."""

import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from harness.sharing import unique


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context


class Authority:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name = unique("authority")
        self._key = ec.generate_private_key(ec.SECP256R1())
        may_sign = x509.BasicConstraints(ca=True, path_length=None)
        self.certificate = self._sign(self._name, self._key, may_sign)

    def issue(self) -> Identity:
        """For a server or a client. It names the address 127.0.0.1, and so not `localhost`."""
        key = ec.generate_private_key(ec.SECP256R1())
        address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
        certificate = self._sign(unique("holder"), key, address)
        key_file = certificate.with_suffix(".key")
        key_file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        return Identity(certificate, key_file)

    def _sign(self, name: str, key: ec.EllipticCurvePrivateKey, use: x509.ExtensionType) -> Path:
        now = datetime.now(UTC)
        draft = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={self._name}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=1),
        )
        signed = draft.add_extension(use, critical=False).sign(self._key, SHA256())
        path = self._folder / f"{name}.pem"
        path.write_bytes(signed.public_bytes(Encoding.PEM))
        return path
