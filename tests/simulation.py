"""The loop's decisions played out with no Temporal and no I/O, for property tests and the panel benchmark."""

from redraft.core import loop
from redraft.core.errors import RedraftError
from redraft.core.state import State


def play(job, respond, max_steps=10_000, **fields):
    """The result and final state of a run in which `respond(step)` gives each outcome. `fields` begin its state."""
    state, steps = State.begin(job, **fields), 0
    while not (exit := loop.due_exit(state)):
        attempts = loop.open_round(state)
        for attempt in attempts:
            try:
                while step := loop.drafting_step(state, attempt) or loop.evaluation_step(state, attempt):
                    loop.take(state, attempt, step, respond(step))
                    steps += 1
                    assert steps < max_steps, "the round does not end"
            except RedraftError as error:
                state.error = str(error)
        loop.close_round(state, attempts)
        steps += 1
        assert steps < max_steps, "the loop does not end"
    return state.result("simulated", exit), state
