"""The certificate that a served worker shows: the user's own, or this machine's.

`harness serve` checks it before it starts the worker, which then needs only the file names.
"""

import os
import socket
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding

from harness_rpc.addresses import fingerprint_of
from harness_rpc.errors import ConfigError
from harness_rpc.packages.lookup import harness_home

NAME = "harness-worker"
_MAX_BYTES = 1 << 20
# Clients pin it, so dates add nothing, and a wrong clock must not matter.
_SINCE, _UNTIL = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)


def tls_settings(certificate: Path | None, key: Path | None) -> dict[str, str]:
    """The `ServerSettings` fields for these files. The key may be in the certificate's file."""
    certificate = certificate or _machine_certificate()
    key = key or certificate
    try:
        leaf = x509.load_pem_x509_certificates(_read(certificate))[0]
    except ValueError:
        raise ConfigError(f"{certificate} holds no certificate in PEM form") from None
    try:
        private_key = serialization.load_pem_private_key(_read(key), None)
    except TypeError:
        raise ConfigError(f"the key in {key} has a passphrase; give one without") from None
    except (ValueError, UnsupportedAlgorithm):
        raise ConfigError(f"{key} holds no private key in PEM form; see --tls-key") from None
    if private_key.public_key() != leaf.public_key():
        raise ConfigError(f"the key in {key} is not that of the first certificate in {certificate}")
    if not leaf.not_valid_before_utc <= datetime.now(UTC) <= leaf.not_valid_after_utc:
        raise ConfigError(
            f"the certificate in {certificate} is valid only from "
            f"{leaf.not_valid_before_utc:%F} to {leaf.not_valid_after_utc:%F}"
        )
    return {
        "tls_cert": str(certificate.absolute()),
        "tls_key": str(key.absolute()),
        "fingerprint": fingerprint_of(leaf.public_bytes(Encoding.DER)),
    }


def _machine_certificate() -> Path:
    """Kept like an SSH host key, so that an address stays good when its worker restarts."""
    file = harness_home() / "tls" / "worker.pem"
    try:
        if not file.exists():
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=file.parent) as draft:
                draft.write(_self_signed())
                draft.flush()
                os.fsync(draft.fileno())
                with suppress(FileExistsError):  # of workers that start together, the first wins
                    file.hardlink_to(draft.name)
    except OSError as error:
        raise ConfigError(
            f"can't keep a certificate in {file.parent}: {error.strerror}; set HARNESS_HOME, or "
            "give --tls-cert and --tls-key"
        ) from None
    return file


def _self_signed() -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, NAME)])
    # The further names are for clients such as curl, which take the file and check the host.
    hosts = filter(str.isascii, [NAME, "localhost", socket.gethostname()])
    names = [*map(x509.DNSName, hosts), x509.IPAddress(ip_address("127.0.0.1"))]
    serial = x509.random_serial_number()
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), serial)
        .not_valid_before(_SINCE)
        .not_valid_after(_UNTIL)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(Encoding.PEM) + key.private_bytes(
        Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _read(file: Path) -> bytes:
    try:
        if file.exists() and not file.is_file():
            raise ConfigError(f"{file} must be a regular file")
        with file.open("rb") as stream:
            return stream.read(_MAX_BYTES)
    except OSError as error:
        raise ConfigError(f"can't read {file}: {error.strerror}") from None
