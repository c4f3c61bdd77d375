"""Tokens and certificates. They come from files or the environment, never from an argument."""

import hmac
import os
import re
import ssl
from pathlib import Path

from placebits_core.errors import PlacebitsError

TOKEN_VARIABLE = "PLACEBITS_TOKEN"
TOKEN_HEADER = "authorization"

File = Path | str | None


def read_token(file: Path | None = None, variable: str = TOKEN_VARIABLE) -> str:
    """The token in a file, or failing that in the environment. Empty if there is none."""
    text = file.read_text("utf-8-sig", "replace") if file else os.environ.get(variable)
    return "" if text is None else token_in(text, file or variable)


def token_in(text: str, source: Path | str) -> str:
    # An empty one is most likely a secret that failed to arrive, and must not mean "let all in".
    if not re.fullmatch(r"[!-~]{1,4096}", text.strip()):
        raise PlacebitsError(
            f"{source} must hold a token: one word of printable ASCII. "
            "Make one with `openssl rand -hex 32`."
        )
    return text.strip()


def bearer(token: str) -> str:
    return f"Bearer {token}"


def bears(header: str, token: str) -> bool:
    """Whether an authorization header has this token, in a time that does not betray it."""
    scheme, _, offered = header.partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(offered.encode(), token.encode())


def tls_context(cert: File, key: File, ca: File) -> ssl.SSLContext:
    """The files loaded for a server. gRPC would not say which is at fault, so this checks them."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if bool(cert) != bool(key):
        raise PlacebitsError(f"A certificate and its key go together, but only {cert or key} came.")
    for file in filter(None, [cert, key, ca]):
        if b"-----BEGIN" not in Path(file).read_bytes():
            raise PlacebitsError(f"{file} is not in PEM format. Convert it with openssl.")
    try:
        if cert:
            context.load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise PlacebitsError(f"{key} is not the unencrypted key of certificate {cert}.") from None
    try:
        if ca:
            context.load_verify_locations(ca)
            context.verify_mode = ssl.CERT_REQUIRED
    except ssl.SSLError:
        raise PlacebitsError(f"{ca} holds no certificate.") from None
    return context


def pem(file: File) -> bytes | None:
    return Path(file).read_bytes() if file else None
