"""Finds the one certificate that a fingerprint names.

grpcio has no hook for checking a peer. So the certificate is first fetched by a handshake that
carries nothing else, and then becomes the only one that the real connection trusts.
"""

import socket
import ssl
from functools import lru_cache
from typing import NamedTuple

from cryptography import x509

from harness_rpc.addresses import Target, fingerprint_of
from harness_rpc.errors import WrongCertificate

_HANDSHAKE_SECONDS = 10


class Pinned(NamedTuple):
    pem: bytes
    name: str  # one that the certificate is made out to, which need not be the host's


@lru_cache(maxsize=4096)
def fetch_pinned(target: Target) -> Pinned:
    """Raises ConnectionError where another try may work."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(["h2", "http/1.1"])
    try:
        with (
            socket.create_connection((target.host, target.port), _HANDSHAKE_SECONDS) as line,
            context.wrap_socket(line, server_hostname=target.host) as peer,
        ):
            shown = peer.getpeercert(binary_form=True) or b""
    except ssl.SSLError as error:
        raise ConnectionError(f"it did not answer in TLS ({error.reason})") from None
    except (OSError, UnicodeError) as error:
        raise ConnectionError(str(error)) from None
    if fingerprint_of(shown) != target.fingerprint:
        raise WrongCertificate(
            f"{target.host_port} showed the certificate {fingerprint_of(shown)}, not "
            f"{target.fingerprint}, so it was sent nothing; see the line that the worker printed"
        )
    return Pinned(ssl.DER_cert_to_PEM_cert(shown).encode(), _name_in(shown) or target.host)


def _name_in(der: bytes) -> str:
    certificate = x509.load_der_x509_certificate(der)
    names: list[object] = []
    for extension in certificate.extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            names += extension.value.get_values_for_type(x509.DNSName)
            names += extension.value.get_values_for_type(x509.IPAddress)
    names += [each.value for each in certificate.subject if each.oid == x509.NameOID.COMMON_NAME]
    return str(next(iter(names), "")).replace("*", "any")
