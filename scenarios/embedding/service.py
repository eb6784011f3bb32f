"""Finds a formula when each score is a call to a local HTTP service with a rate limit."""

import asyncio
import math

import httpx

import asyncgp as gp
from scenarios.command import Command, save_history
from scenarios.embedding._scoring_service import ScoringService
from scenarios.embedding._serving import serving

CPU_SECONDS = 10


class RemoteLoss:
    """All actors share the client and one asyncio lock, which they can because they score on this program's loop."""

    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client, self._backing_off = client, asyncio.Lock()

    async def __call__(self, formula: gp.Formula) -> float:
        while True:
            async with self._backing_off:
                pass
            reply = await self._client.post("/score", content=str(formula))
            if reply.status_code != httpx.codes.TOO_MANY_REQUESTS:
                error = reply.raise_for_status().json()["error"]
                return math.nan if error is None else error
            # The first actor to be refused holds back all the others.
            if not self._backing_off.locked():
                async with self._backing_off:
                    await asyncio.sleep(float(reply.headers["Retry-After"]))


async def search(address: str, stop: gp.Stop, *, capacity: int = 200, seed: int = 1) -> gp.Result:
    async with httpx.AsyncClient(base_url=address, trust_env=False, timeout=30) as client:
        # The cache spends no call on a formula that has been scored; the retries ride out a dropped connection.
        problem = gp.Objective(
            RemoteLoss(client), ["x"], primitives=["add", "sub", "mul"], max_size=21, cache=True, retries=2
        )
        return await gp.asyncio.evolve(problem, gp.SteadyState(capacity=capacity, actors=8), stop=stop, seed=seed)


async def main(arguments=None) -> None:
    command = Command(__doc__)
    command.add_argument("--limit", type=int, default=200, help="calls a second")
    command.add_argument("--rounds", type=int, default=30)
    options = command.parse(arguments)
    if (limit := options.limit) < 1:
        command.error(f"--limit must be at least 1, not {limit}")
    service = ScoringService(limit)
    async with serving(service.app) as address:
        result = await search(
            address, gp.Stop(rounds=1 if options.quick else options.rounds, loss=1e-9), seed=options.seed
        )
    print(f"{result.best}, with a mean error of {result.best.loss:.3g}")
    print(f"{result.matings:,} matings in {result.seconds:.1f} s")
    print(f"The service answered {service.answered:,} calls and refused {service.refused}, at {limit} a second.")
    save_history(result, options.out / "service.csv")


if __name__ == "__main__":
    asyncio.run(main())
