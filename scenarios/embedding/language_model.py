"""A language model proposes formulas through an OpenAI-style endpoint, and sees how each one fitted.

Its text is only ever parsed, never run as code. Without --url, a local stand-in that makes random edits answers.

python -m scenarios language_model --url http://127.0.0.1:8080/v1 --model NAME
"""

import asyncio
import contextlib
import json
import math
import os
import re

import httpx
import numpy as np

import asyncgp as gp
from scenarios.command import Command
from scenarios.embedding._chat_stand_in import chat_stand_in
from scenarios.embedding._serving import serving

CPU_SECONDS = 4

# An enzyme that its own substrate inhibits.
X = np.geomspace(0.25, 32, 15)
Y = 12 * X / (2 + X + X**2 / 8)

_LONGEST = 200  # characters of a formula
_TABLE = "\n".join(f"x = {x:.3g}, y = {y:.3g}" for x, y in zip(X[::2], Y[::2], strict=True))
_RULES = "Use numbers, x, + - * / **, exp, log and sqrt. The numbers will be fitted. Answer with one line: y = ..."


def formula_in(reply: str) -> str:
    """What follows the last `y =` that has an x after it, or else the whole reply."""
    found = [line for line in re.findall(r"\by *= *([^\n=`$]+)", reply) if re.search(r"\bx\b", line)]
    return (found[-1] if found else reply).strip(" .\n")[:_LONGEST]


def fit(text: str) -> gp.Score:
    """Text that is no formula is unfit, and says why. Letters such as `a` or `c1` are constants to fit."""
    try:
        guess = gp.Formula.parse(re.sub(r"\b[a-wA-Z]\d?\b", "1", text), variables=["x"])
    except ValueError as error:
        return gp.Score(math.inf, info={"feedback": str(error)})
    formula = gp.refit(gp.Regression(X, Y, variables=["x"], loss="squared"), guess)
    if not np.isfinite(misses := formula.predict(X) - Y).all():
        return gp.Score(math.inf, info={"feedback": "it is not finite for every x"})
    worst = np.argmax(abs(misses))
    feedback = (
        f"mean squared error {formula.loss:.3g}, too {'high' if misses[worst] > 0 else 'low'} at x = {X[worst]:.3g}"
    )
    return gp.Score(formula.loss, info={"fitted": str(formula), "feedback": feedback})


class Proposer:
    """Breeds by asking the model. All actors share its client."""

    def __init__(self, client: httpx.AsyncClient, model: str) -> None:
        self._client, self._model = client, model

    async def _ask(self, task: str, random: np.random.Generator) -> str:
        messages = [{"role": "user", "content": f"Here are some measurements.\n{_TABLE}\n\n{task}\n{_RULES}"}]
        settings = {"max_tokens": 60, "temperature": 1.0, "seed": int(random.integers(2**31))}
        reply = await self._client.post(
            "chat/completions", json={"model": self._model, "messages": messages, **settings}
        )
        return formula_in(reply.raise_for_status().json()["choices"][0]["message"]["content"] or "")

    async def create(self, random: np.random.Generator) -> str:
        return await self._ask("Propose a formula that fits them.", random)

    async def breed(self, parents: tuple[gp.Solution, ...], random: np.random.Generator) -> str:
        tried = [
            f"y = {each.info.get('fitted', each.genome)}\n({each.info['feedback']})" for each in parents if each.info
        ]
        return await self._ask(
            "\n".join(["These were tried:", *dict.fromkeys(tried), "Propose a better formula."]), random
        )


async def search(client: httpx.AsyncClient, model: str, proposals: int, actors: int, seed: int) -> gp.Result:
    proposer = Proposer(client, model)
    genome = gp.Genome(create=proposer.create, breed=proposer.breed, size=len, encode=str, decode=str)
    problem = gp.Objective(fit, genome=genome, timeout=300, retries=2)
    plan, stop = gp.usual_plan(problem, actors=actors), gp.Stop(scorings=proposals + 1, loss=1e-12)
    # The straight line gives the first children a parent that can be read.
    return await gp.asyncio.evolve(problem, plan, stop=stop, seed=seed, initial=["1*x + 0"])


async def main(arguments=None) -> gp.Result:
    command = Command(__doc__)
    command.add_argument("--url", help="the endpoint's base, to which chat/completions is added")
    command.add_argument("--model", default="default", help="its name at that endpoint")
    command.add_argument("--key-from", metavar="VARIABLE", help="the environment variable that holds the API key")
    command.add_argument("--proposals", type=int, default=150, help="(default: %(default)s)")
    command.add_argument("--actors", type=int, default=8, help="requests at once (default: %(default)s)")
    options = command.parse(arguments)
    if min(options.proposals, options.actors) < 1:
        command.error("--proposals and --actors must be at least 1")
    if options.key_from and options.key_from not in os.environ:
        command.error(f"the environment has no variable {options.key_from}")
    headers = {"Authorization": f"Bearer {os.environ[options.key_from]}"} if options.key_from else {}

    async with (
        contextlib.nullcontext(options.url) if options.url else serving(chat_stand_in()) as url,
        httpx.AsyncClient(base_url=url, headers=headers, timeout=None, trust_env=bool(options.url)) as client,
    ):
        proposals = min(options.proposals, 20) if options.quick else options.proposals
        result = await search(client, options.model, proposals, options.actors, options.seed)

    rows, path = list(result.record), options.out / "language_model.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    usable = [row["loss"] is not None for row in rows if row["origin"] != "given"]
    print(f"{sum(usable)} of {len(usable)} proposals were formulas that could be fitted.")
    print(f"y = {result.best.info['fitted']}\n{result.best.info['feedback']}")
    print(f"Wrote every proposal to {path}")
    return result


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except gp.FitnessError as error:
        raise SystemExit(f"error: {error}") from None
