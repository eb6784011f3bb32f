"""A web app on loopback that starts, streams and cancels runs.

For a table its page draws convergence and the ramping phases, and for a design a Pareto front and the scorings.
The page has a seed of its own, and nothing is written. With --quick it fetches the page once, and ends.
"""

import asyncio
import contextlib
import itertools
import json
from collections.abc import AsyncIterator
from pathlib import Path

import httpx
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

import asyncgp as gp
from scenarios.command import Command
from scenarios.embedding._beam import BeamSearch
from scenarios.embedding._search import Followed, LawSearch
from scenarios.embedding._serving import LOOPBACK, serving

CPU_SECONDS = 2

MOST_RUNNING, MOST_KEPT = 4, 12
_FRAME_SECONDS = 0.2


def _search_for(settings: object) -> Followed:
    if isinstance(settings, dict):
        if {"law"} <= settings.keys() <= {"law", "seconds", "seed"}:
            return LawSearch(**settings)
        if {"note"} <= settings.keys() <= {"note", "scorings", "seed"}:
            return BeamSearch(**settings)
    raise ValueError("send an object with a law and perhaps seconds, or a note and perhaps scorings, and any seed")


class Site:
    """The routes, and the runs that they have started."""

    def __init__(self) -> None:
        self.searches: dict[int, Followed] = {}
        self._numbers = itertools.count(1)
        routes = [
            Route("/runs", self._list),
            Route("/runs", self._start, methods=["POST"]),
            Route("/runs/{number:int}", self._stream),
            Route("/runs/{number:int}", self._cancel, methods=["DELETE"]),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True)),
        ]
        only_local = Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
        self.app = Starlette(routes=routes, middleware=[only_local])

    def _search(self, request: Request) -> Followed:
        if (number := request.path_params["number"]) not in self.searches:
            raise HTTPException(404, f"there is no run {number}")
        return self.searches[number]

    async def _list(self, _: Request) -> Response:
        return JSONResponse(list(self.searches))

    async def _start(self, request: Request) -> Response:
        # A browser lets other sites' pages post forms here, but not JSON.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            raise HTTPException(415, "send the settings as application/json")
        body = await request.body()
        ended = [number for number, search in self.searches.items() if search.task.done()]
        if len(self.searches) - len(ended) >= MOST_RUNNING:
            raise HTTPException(429, f"{MOST_RUNNING} runs are going already; cancel one first")
        try:
            search = _search_for(json.loads(body))
        except ValueError as error:
            raise HTTPException(400, str(error)) from None
        if len(self.searches) == MOST_KEPT:
            del self.searches[ended[0]]
        self.searches[number := next(self._numbers)] = search
        return JSONResponse(number, status_code=201)

    async def _stream(self, request: Request) -> Response:
        """Each event is the whole picture, so a slow or late viewer has nothing to catch up on."""
        search = self._search(request)

        async def events() -> AsyncIterator[str]:
            while True:
                view = search.view()
                yield f"data: {json.dumps(view)}\n\n"
                if view["ended"]:
                    return
                await asyncio.wait([search.task], timeout=_FRAME_SECONDS)

        return StreamingResponse(events(), media_type="text/event-stream", headers={"Cache-Control": "no-store"})

    async def _cancel(self, request: Request) -> Response:
        await self._search(request).cancel()
        return Response(status_code=204)


@contextlib.asynccontextmanager
async def open_site(port: int = 0) -> AsyncIterator[str]:
    site = Site()
    async with serving(site.app, port) as address:
        try:
            yield address
        finally:
            await asyncio.gather(*(search.cancel() for search in site.searches.values()))


async def serve(port: int, is_quick: bool) -> None:
    # Checking a law calls `predict` on the server's loop, which must not have to compile.
    gp.Formula.parse("x").predict([1.0])
    async with open_site(port) as address:
        if is_quick:
            async with httpx.AsyncClient(trust_env=False) as client:
                print(
                    f"{address} served a page of {len((await client.get(address)).raise_for_status().text)} characters."
                )
            return
        print(f"Open {address}. Ctrl-C ends it.", flush=True)
        await asyncio.Future()


def main(arguments=None) -> None:
    command = Command(__doc__)
    command.add_argument("--port", type=int, default=8000, help="0 takes any free one, as --quick does")
    options = command.parse(arguments)
    try:
        asyncio.run(serve(0 if options.quick else options.port, options.quick))
    except KeyboardInterrupt:
        pass
    except (OSError, OverflowError) as error:
        command.error(f"cannot listen on that --port: {error}")


if __name__ == "__main__":
    main()
