"""Somebody's own FastAPI service, with an agent under /agent. Arguments: a port, and the agent's folder."""

import os
import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from sayso import Sayso

PORT = int(sys.argv[1])
os.chdir(sys.argv[2])
agent = Sayso("sayso.yaml", url=f"http://127.0.0.1:{PORT}/agent")
app = FastAPI(lifespan=agent.lifespan)
app.mount("/agent", agent)


@agent.tool
def refund(order: int) -> str:
    """Pay an order back."""
    with Path("refunds").open("a") as refunds:
        print(order, file=refunds)
    return "Refunded."


@app.get("/link")
async def link() -> str:
    return await agent.console_link()


uvicorn.run(app, port=PORT)
