"""Reasoning is removed from a reply only where it is provably wrapping."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.activities.providers.reasoning import without_reasoning

OPEN, CLOSE = "<draft-0a1b2c3d>", "</draft-0a1b2c3d>"
TASK = f"Pitch Lisbon, between {OPEN} and {CLOSE}."
PIECES = ["<think>", "</think>", "<thought>", "</thought>", "</reasoning>", "`", "```", '"', "\n", " ", "Hmm.", "{"]
ANY_TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join)
MUSINGS = st.lists(st.sampled_from(["Hmm.", "\n", " ", OPEN, CLOSE, f"{OPEN}\nA try.\n{CLOSE}", "`</think>`"]))


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>Hmm.</think>\n\nLisbon.", "Lisbon."),
        ("\n<thought>Hmm.</thought> Lisbon.", "Lisbon."),
        ("<reasoning>Hmm.</reasoning>Lisbon.", "Lisbon."),
        ("[THINK]Hmm.[/THINK]Lisbon.", "Lisbon."),
        ("<|channel>thought\nHmm.<channel|>Lisbon.", "Lisbon."),
        ("Hmm.</think>Lisbon.", "Lisbon."),
        ("<think>Hmm.</think>\n\n    indented ", "    indented "),
        ("<think>Not `</think>` yet.</think>End with </think>.", "End with </think>."),
        (f"<think>{OPEN}\nA try.\n{CLOSE}</think>Lisbon.", "Lisbon."),
        (f"<think>I could say {OPEN}\nA try.\n{CLOSE} but", ""),
    ],
)
def test_wrapping_is_removed(reply, answer):
    assert without_reasoning(reply, TASK, wants_json=False) == answer


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        (TASK, "Models end their reasoning with `</think>` and then answer."),
        (TASK, "The tag </think> ends it."),
        (TASK, "模型用</think>结束推理。"),
        (TASK, 'answer = reply.split("</think>")[-1]'),
        (TASK, "It looks like this:\n```\nHmm.\n</think>\nHello.\n```"),
        (TASK, "For example:\n<think>\nHmm.\n</think>\nHello."),
        (TASK, f"{OPEN}\nHmm.\n</think>\nThe closing draft tag was forgotten."),
        ("Explain in <reasoning> tags.", "<reasoning>It is sunny.</reasoning>\nLisbon."),
        ("Begründe es in reasoning-Tags.", "<reasoning>Es ist sonnig.</reasoning>\nLissabon."),
        ("Write a training example with think tags.", "<think>It is sunny.</think>\nLisbon."),
    ],
)
def test_a_draft_about_reasoning_arrives_whole(task, reply):
    assert without_reasoning(reply, task, wants_json=False) == reply


@pytest.mark.parametrize("reasoning", ["", "<think>It has </think> in it.</think>\n", "Hmm.\n</think>\n"])
def test_a_verdict_on_a_draft_about_reasoning_is_found(reasoning):
    verdict = '{"evidence": "It ends.</think>{}"}'
    assert without_reasoning(reasoning + verdict, "Judge: <think>Hmm.</think>", wants_json=True) == verdict


def test_reasoning_between_two_texts_costs_neither():
    texts = f"{OPEN}\nOne.\n{CLOSE}<think>Next.</think><draft-ffffffff>\nTwo.\n</draft-ffffffff>"
    assert without_reasoning(f"<think>Hmm.</think>{texts}", f"{TASK} <draft-ffffffff>", wants_json=False) == texts


@given(text=ANY_TEXT, musings=MUSINGS, opening=st.sampled_from([None, "", "<think>"]), task=ANY_TEXT)
def test_whatever_stands_in_draft_tags_is_untouched(text, musings, opening, task):
    answer = f"{OPEN}\n{text}\n{CLOSE}"
    reasoning = "" if opening is None else f"{opening}{''.join(musings)}</think>\n"
    assert without_reasoning(reasoning + answer, TASK + task, wants_json=False) == answer
