"""The web application that takes records from cameras."""

import logging
from hmac import compare_digest

from sqlalchemy.exc import SQLAlchemyError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from tinypareto.errors import UserError
from tinypareto.tracking.visitors.database import Database
from tinypareto.tracking.visitors.records import MOST_BYTES, parse_record

PATH = "/records"


def receiver(database: Database, token: str) -> Starlette:
    def store(body: bytes) -> dict[str, int]:
        lines = enumerate(body.decode("utf-8-sig", "replace").split("\n"), 1)
        try:
            records = [parse_record(line, f"Line {number}") for number, line in lines if line.strip()]
            return {"received": len(records), "new": database.store(records)}
        except UserError as error:
            raise HTTPException(422, str(error)) from None
        except SQLAlchemyError as error:
            logging.getLogger(__name__).warning("The database failed: %s", getattr(error, "orig", error))
            raise HTTPException(503, "The database failed. Send the records again later.") from None

    async def post(request: Request) -> JSONResponse:
        if not compare_digest(request.headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
            raise HTTPException(401, "The token is missing or wrong.", {"WWW-Authenticate": "Bearer"})
        return JSONResponse(await run_in_threadpool(store, await _body(request)))

    return Starlette(routes=[Route(PATH, post, methods=["POST"])])


async def _body(request: Request) -> bytes:
    """Counted as it arrives, since a chunked request states no length."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BYTES:
                raise HTTPException(413, "A request may hold 16 MB. Send fewer records at once.")
    except ClientDisconnect:
        raise HTTPException(400, "The request is unfinished.") from None
    return bytes(body)
