"""The client's own TLS handshakes, for what grpcio can't do. They send no token and no request."""

import os
import socket
import ssl
from datetime import UTC, datetime
from functools import lru_cache

from cryptography import x509

from harness_rpc.addresses import Target, fingerprint_of
from harness_rpc.errors import WrongCertificate

_FETCH_SECONDS, _DIAGNOSE_SECONDS = 10, 1


@lru_cache(maxsize=4096)
def fetch_pinned_certificate(target: Target) -> tuple[bytes, str]:
    """Returns the certificate with the target's fingerprint as PEM, and a name that it covers.

    grpcio has no hook for checking a fingerprint, so this becomes the channel's only trusted root.
    Raises WrongCertificate, or ConnectionError if a retry may work.
    """
    try:
        der = _handshake(target, _FETCH_SECONDS, verify=False)
    except ssl.SSLError as error:
        raise ConnectionError(f"it did not answer in TLS ({error.reason})") from None
    except (OSError, UnicodeError) as error:
        raise ConnectionError(str(error)) from None
    if fingerprint_of(der) != target.fingerprint:
        raise WrongCertificate(
            f"{target.host_port} showed the certificate {fingerprint_of(der)}, not "
            f"{target.fingerprint}, so it was sent nothing; see the line that the worker printed"
        )
    return ssl.DER_cert_to_PEM_cert(der).encode(), _first_name(der) or target.host


def diagnose(target: Target) -> str | None:
    """Returns the cause and the fix if TLS explains a failed connection. gRPC's code can't tell."""
    try:
        der = _handshake(target, _DIAGNOSE_SECONDS, verify=target.tls and not target.fingerprint)
    except ssl.SSLCertVerificationError:
        return (
            "no known authority vouches for its certificate; give the whole line that it printed, "
            "or HOST:PORT#FINGERPRINT"
        )
    except (OSError, UnicodeError) as error:
        # The subclasses of SSLError mean only that the connection was cut.
        if target.tls and type(error) is ssl.SSLError:
            return (
                "it does not speak TLS, so it was sent no token; if a service mesh or a tunnel "
                f"encrypts the connection, use plaintext://{target.host_port}"
            )
        return None
    if not target.tls:
        return "it speaks TLS; give the whole line that it printed"
    expired = x509.load_der_x509_certificate(der).not_valid_after_utc < datetime.now(UTC)
    if target.fingerprint and (expired or fingerprint_of(der) != target.fingerprint):
        return "its certificate has expired, or is no longer the one of the fingerprint"
    return None


def _handshake(target: Target, seconds: float, verify: bool) -> bytes:
    """Returns the server's certificate as DER."""
    if verify:
        context = ssl.create_default_context(cafile=os.getenv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"))
    else:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(["h2", "http/1.1"])
    with (
        socket.create_connection((target.host, target.port), seconds) as tcp,
        context.wrap_socket(tcp, server_hostname=target.host) as peer,
    ):
        return peer.getpeercert(binary_form=True) or b""


def _first_name(der: bytes) -> str:
    certificate = x509.load_der_x509_certificate(der)
    names: list[object] = []
    for extension in certificate.extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            names += extension.value.get_values_for_type(x509.DNSName)
            names += extension.value.get_values_for_type(x509.IPAddress)
    names += [each.value for each in certificate.subject if each.oid == x509.NameOID.COMMON_NAME]
    return str(next(iter(names), "")).replace("*", "any")
