"""Receiving records from cameras."""

import os
import re
import socket
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from tinypareto.errors import UserError
from tinypareto.tracking.visitors.database import Database

TOKEN = "TINYPARETO_TOKEN"


def collect(
    database: str | Path = "visitors.db",
    *,
    host: str = "127.0.0.1",
    port: int = 8750,
    token_file: str | Path | None = None,
    certificate: str | Path | None = None,
    key: str | Path | None = None,
) -> None:
    """Store what cameras post, until interrupted. The token is in `token_file`, or else TINYPARETO_TOKEN."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise UserError("The receiver is an extra. Install it with: pip install 'tinypareto[collect]'")
    import uvicorn

    from tinypareto.tracking.visitors.receiver import PATH, receiver

    token = _token(token_file)
    if key and not certificate:
        raise UserError("--key belongs to a certificate. Add --certificate.")
    with _listen(host, port) as listener, closing(Database(str(database), create=True)) as store:
        config = uvicorn.Config(
            receiver(store, token),
            log_level="warning",
            timeout_graceful_shutdown=5,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        try:
            config.load()
        except OSError as error:
            raise UserError(f"Cannot use the certificate {certificate} and its key: {error}") from None
        address = f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"Listening on {'https' if certificate else 'http'}://{address}{PATH}", file=sys.stderr)
        uvicorn.Server(config).run([listener])


def _token(file: str | Path | None) -> str:
    try:
        token = Path(file).read_text("utf-8-sig", "replace") if file else os.environ.get(TOKEN, "")
    except OSError as error:
        raise UserError(f"Cannot read the token's file: {error.strerror}.") from None
    if not re.fullmatch(r"[!-~]{16,512}", token.strip()):
        raise UserError(
            f"The receiver needs a token of 16 to 512 ASCII characters, without spaces, in {TOKEN} or "
            "--token-file. Make one with: openssl rand -hex 24"
        )
    return token.strip()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error}. Change --host or --port.") from None
