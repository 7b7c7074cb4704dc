"""How a conversation is laid out for each family of models.

Publishers say that in Jinja, which Ollama 0.24 does not run. Theirs also spend tokens on a system message of their own.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class ChatFormat:
    sign: str  # A pattern that the publisher's template has.
    turn: str  # One message, in Go's template language.
    reply: str  # What the model goes on from.
    stop: str

    @property
    def template(self) -> str:
        return "{{ range .Messages }}" + self.turn + "{{ end }}" + self.reply


NO_THOUGHTS = "<think>\n\n</think>\n"

GRANITE = ChatFormat(
    sign=r"<\|start_of_role\|>",
    turn="<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}<|end_of_text|>\n",
    reply="<|start_of_role|>assistant<|end_of_role|>",
    stop="<|end_of_text|>",
)
SMOLLM3 = ChatFormat(
    sign=r"(?s)<\|im_start\|>.*Reasoning Mode: ",
    turn=(
        "<|im_start|>{{ .Role }}\n"
        '{{ if eq .Role "system" }}Reasoning Mode: /no_think\n\n{{ end }}'
        '{{ if eq .Role "assistant" }}' + NO_THOUGHTS + "{{ end }}"
        "{{ .Content }}<|im_end|>\n"
    ),
    reply="<|im_start|>assistant\n" + NO_THOUGHTS,
    stop="<|im_end|>",
)
CHATML = ChatFormat(
    sign=r"<\|im_start\|>assistant(\n|\\n)",
    turn="<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n",
    reply="<|im_start|>assistant\n",
    stop="<|im_end|>",
)
LLAMA3 = ChatFormat(
    sign=r"<\|start_header_id\|>",
    turn="<|start_header_id|>{{ .Role }}<|end_header_id|>\n\n{{ .Content }}<|eot_id|>",
    reply="<|start_header_id|>assistant<|end_header_id|>\n\n",
    stop="<|eot_id|>",
)
GEMMA = ChatFormat(
    sign="<start_of_turn>",
    turn='<start_of_turn>{{ if eq .Role "assistant" }}model{{ else }}user{{ end }}\n{{ .Content }}<end_of_turn>\n',
    reply="<start_of_turn>model\n",
    stop="<end_of_turn>",
)
FORMATS = (GRANITE, SMOLLM3, CHATML, LLAMA3, GEMMA)  # SmolLM3's is a kind of ChatML, so it comes first.


def recognize(jinja: str) -> ChatFormat | None:
    return next((chat for chat in FORMATS if re.search(chat.sign, jinja)), None)
