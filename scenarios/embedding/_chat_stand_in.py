"""Stands for a language model's service. It edits a formula from the prompt at random, and sometimes talks nonsense."""

import asyncio
import random
import re

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

_EDITS = (
    "{} + a*x",
    "({}) * x**b",
    "({}) / (1 + c*x)",
    "{} + b*x^2",
    "({}) * exp(-0.1*x)",
    "a*log(x) + {}",
)
_NONSENSE = ("It rises, and then it falls.", "y = np.polyval(coefficients, x)")


async def _complete(request: Request) -> Response:
    body = await request.json()
    chance = random.Random(body["seed"])
    await asyncio.sleep(chance.uniform(0, 0.05))
    tried = re.findall(r"^y = (.+)\n\(mean squared error", body["messages"][-1]["content"], re.MULTILINE)
    formula = chance.choice(_EDITS).format(chance.choice([*tried, "a*x"]))
    content = chance.choice(_NONSENSE) if chance.random() < 0.1 else f"You could try this:\n```\ny = {formula}\n```"
    return JSONResponse({"choices": [{"index": 0, "message": {"role": "assistant", "content": content}}]})


def chat_stand_in() -> Starlette:
    return Starlette(routes=[Route("/chat/completions", _complete, methods=["POST"])])
