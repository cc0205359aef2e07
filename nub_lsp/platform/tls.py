"""The certificates that nub trusts, for models and MCP servers alike."""

import os
import ssl
from pathlib import Path

from nub_lsp.core.errors import UsageError


def tls_context(ca_file: str | None = None) -> ssl.SSLContext:
    """Make a context that trusts the system's store, and `ca_file` beside it.

    The system's store is where a company installs its own authority.
    """
    context = _system_context()
    if ca_file:
        try:
            context.load_verify_locations(Path(ca_file).expanduser())
        except (OSError, RuntimeError, ValueError) as error:
            problem = f"cannot load ca_file {ca_file}, a file in PEM format: {error}"
            raise UsageError(problem) from None
    return context


def is_untrusted(error: Exception) -> bool:
    """Tell whether a connection failed because the server's certificate was refused."""
    return "certificate" in str(error).lower()


def _system_context() -> ssl.SSLContext:
    """Load the system's store, or the one that OpenSSL's variables put in its place."""
    file = os.environ.get("SSL_CERT_FILE") or None
    folder = os.environ.get("SSL_CERT_DIR") or None
    if not (file or folder):
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(cafile=file, capath=folder)
    except OSError as error:
        raise UsageError(f"cannot load the certificates of SSL_CERT_FILE: {error}") from None
