"""The evaluator-optimizer graph of LangGraph's guide to workflows, with a cap on the rounds."""

from typing import Any, TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from benchmarks.systems.common import BAR, MODEL, ROUNDS, edit_prompt, judge_prompt


class Verdict(BaseModel):
    score: int
    feedback: str


class State(TypedDict):
    draft: str
    verdict: Verdict
    edits: int


llm = ChatOpenAI(model=MODEL)
judge = llm.with_structured_output(Verdict)


def evaluate(state: State) -> dict[str, Any]:
    return {"verdict": judge.invoke(judge_prompt(state["draft"]))}


def edit(state: State) -> dict[str, Any]:
    reply = llm.invoke(edit_prompt(state["draft"], state["verdict"].feedback))
    return {"draft": reply.content, "edits": state["edits"] + 1}


def route(state: State) -> str:
    return END if state["verdict"].score >= BAR or state["edits"] == ROUNDS else "edit"


def refine(start: str) -> str:
    graph = StateGraph(State).add_node(evaluate).add_node(edit)
    graph.add_edge(START, "evaluate").add_conditional_edges("evaluate", route).add_edge("edit", "evaluate")
    return graph.compile().invoke({"draft": start, "edits": 0})["draft"]
