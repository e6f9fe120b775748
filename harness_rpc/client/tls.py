"""Opens the client's TCP connections, and checks the server's certificate before any call."""

import os
import socket
import ssl
from datetime import UTC, datetime
from functools import lru_cache

from harness_rpc.addresses import Target, fingerprint_of
from harness_rpc.errors import ConfigError, WrongCertificate

_ROOTS_VARIABLE = "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"  # as in every gRPC library
_DIAGNOSE_SECONDS = 1


def open_socket(target: Target, seconds: float) -> socket.socket:
    """Connects, in TLS if the target asks for it, and through no proxy.

    Raises WrongCertificate, or a plain ConnectionError if a retry may work.
    """
    try:
        peer = socket.create_connection((target.host, target.port), seconds)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return _start_tls(peer, target) if target.tls else peer
    except ssl.SSLCertVerificationError as error:
        cause = (
            f"no known authority vouches for its certificate ({error.verify_message}); give the "
            "whole line that it printed, or HOST:PORT#FINGERPRINT"
        )
    except (OSError, UnicodeError) as error:
        cause = str(error)
        if type(error) is ssl.SSLError:  # its subclasses mean only that the connection was cut
            cause = (
                "it does not speak TLS, so it was sent no token; if a service mesh or a tunnel "
                f"encrypts the connection, use plaintext://{target.host_port}"
            )
    raise ConnectionError(cause)


def diagnose(target: Target) -> str | None:
    """Returns the cause and the fix if a connection failed for lack of TLS."""
    if target.tls:
        return None
    try:
        with socket.create_connection((target.host, target.port), _DIAGNOSE_SECONDS) as peer:
            _context(verify=False).wrap_socket(peer, server_hostname=target.host).close()
    except (OSError, UnicodeError):
        return None
    return "it speaks TLS; give the whole line that it printed"


def _start_tls(tcp: socket.socket, target: Target) -> ssl.SSLSocket:
    with tcp:
        roots = os.getenv(_ROOTS_VARIABLE) or None
        context = _context(verify=False) if target.fingerprint else _context(True, roots)
        peer = context.wrap_socket(tcp, server_hostname=target.host)
    try:
        if target.fingerprint:
            _check_pinned(peer.getpeercert(binary_form=True) or b"", target)
    except BaseException:
        peer.close()
        raise
    return peer


@lru_cache
def _context(verify: bool, roots: str | None = None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["h2"])
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif roots is None:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(roots)
        except OSError as error:
            raise ConfigError(f"can't read {roots} ({_ROOTS_VARIABLE}): {error}") from None
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a listed certificate need be no root
    return context


def _check_pinned(der: bytes, target: Target) -> None:
    from cryptography import x509  # slow to import

    if fingerprint_of(der) != target.fingerprint:
        raise WrongCertificate(
            f"{target.host_port} showed the certificate {fingerprint_of(der)}, not "
            f"{target.fingerprint}, so it was sent nothing; see the line that the worker printed"
        )
    if (end := x509.load_der_x509_certificate(der).not_valid_after_utc) < datetime.now(UTC):
        raise WrongCertificate(f"the certificate of {target.host_port} expired on {end:%F}")
