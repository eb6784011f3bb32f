"""A run for callers that have no trio loop: it gets one of its own, on its own thread."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, Unpack

import trio

from asyncgp.engine._results import Result
from asyncgp.engine.running._joint_session import AnySession, new_session
from asyncgp.engine.running._options import Options, Request, with_usual_stop
from asyncgp.engine.workers._handover import Mailbox
from asyncgp.population._plans import Plan
from asyncgp.problems._kind import Problem


class Background:
    """Off the main thread, trio leaves signal handlers alone and does not mind a host's loop."""

    def __init__(self, session: AnySession) -> None:
        self.ended: Future[BaseException | None] = Future()  # gives the run's error, if any
        self.ended.set_running_or_notify_cancel()
        token: Future[trio.lowlevel.TrioToken] = Future()
        self.mailbox = Mailbox(lambda deliver: token.result().run_sync_soon(deliver))

        async def live() -> None:
            token.set_result(trio.lowlevel.current_trio_token())
            await session.live()

        def main() -> None:
            try:
                trio.run(live)
            except BaseException as error:
                if not token.done():
                    token.set_exception(trio.RunFinishedError())
                self.ended.set_result(error)
            else:
                self.ended.set_result(None)

        context = contextvars.copy_context()
        self.thread = threading.Thread(target=context.run, args=(main,), name="asyncgp-run", daemon=True)

    def send(self, control: Callable[..., None], *arguments: Any) -> None:
        self.mailbox.post(control, *arguments)


def run(problem: Problem, plan: Plan | None = None, **options: Unpack[Options]) -> Result:
    """Runs until `stop`, by default ten seconds. The options are those of `open_run`.

    Ctrl-C stops the run and raises a KeyboardInterrupt whose `result` attribute holds the result so far.
    """
    session = new_session(Request(problem, plan, **with_usual_stop(options)))
    background = Background(session)
    try:
        background.thread.start()
        # Short waits, because on Windows a long one cannot be interrupted.
        while not wait([background.ended], timeout=0.1).done:
            pass
    except BaseException as interruption:
        if background.thread.is_alive():
            background.send(session.stop)
            background.thread.join()
        interruption.result = session.result  # type: ignore[attr-defined]
        raise
    background.thread.join()
    if (error := background.ended.result()) is not None:
        raise error
    return session.result
