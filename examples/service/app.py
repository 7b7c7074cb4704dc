"""uvicorn app:app --app-dir examples/service. Kill it in mid-run and start it again: its runs carry on."""

from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, HTTPException

import redraft

JOB, QUEUE = Path(__file__).parent / "job.toml", "blurbs"


@asynccontextmanager
async def lifespan(app):
    async with redraft.aio.worker(QUEUE, jobs=[JOB]):  # It takes up whatever is unfinished on the queue.
        yield


app = FastAPI(lifespan=lifespan)


@app.post("/blurbs", status_code=202)
async def order(product: str):
    run = await redraft.aio.start(JOB, variables={"product": product}, task_queue=QUEUE)
    return {"id": run.id}


@app.get("/blurbs/{id}")
async def blurb(id: str):
    try:
        result = await (await redraft.aio.open(id)).show()
    except redraft.RunNotFoundError:
        raise HTTPException(404) from None
    return {"exit": result.exit, "draft": result.draft}
