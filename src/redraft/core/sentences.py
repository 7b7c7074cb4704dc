"""The sentences of prose or Markdown.

ICU's sentence breaker cuts after "Dr." and initials, inside URLs and before closing emphasis, and never before a small
letter. So this takes from Unicode only its list of the marks that end a sentence.
"""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from redraft.core.passages import has_words, passage_spans
from redraft.core.places import Span

if TYPE_CHECKING:
    from regex import Pattern

_NEVER_LAST = "Mr|Mrs|Ms|Mx|Dr|Prof|Rev|Hon|Gen|Col|Capt|Lt|Sgt|Sen|Rep|Gov|Mt|Mme|Mlle|Sra|(?i:e\\.g|i\\.e|vs|cf|viz)"
_BEFORE_A_NUMBER = "(?i:nos?|nr|figs?|eq|vol|ch|sec|art|pp|ca|ext|tel|est|max|min)"
_SOMETIMES_LAST = (
    r"\p{Lu}|(?:\p{L}{1,2}\.){1,5}\p{L}|[vpc]|St|Jr|Sr|Inc|Ltd|Co|Corp|Bros|Ave|Blvd|Rd|Dept|Univ"
    "|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|Mon|Tues?|Wed|Thu|Thurs|Fri"
    "|(?i:etc|approx|incl|excl|esp|resp|misc)|al|ft|oz|lbs?|tsp|tbsp|hrs?|sq|bzw|usw|vgl"
)
_OPENERS = (
    "The|An?|This|That|These|Those|There|It|Its|He|She|We|They|You|I|His|Her|Our|Their|Your|My"
    "|But|And|So|Then|However|If|When|In|On|For|As|After|What|Why|How|Please"
)
_CLOSER = r"""(?: [\p{Pe}\p{Pf}\u201c"'*_~] | \[\^?\d{1,3}\] )"""
_WIDE_STOP = r"[。\uff01\uff1f\uff61]"
_SPACE = r"[\s>]++"  # A wrapped quotation has a mark on each line.

# What only looks like an end comes first, so that the search steps over it.
_TOKEN = rf"""
      `[^`]{{1,200}}+`
    | \A [*_(]* \d+ \.
    | (?<![\w.'\u2019°-]) (?:
          (?:{_NEVER_LAST}) \.
        | {_BEFORE_A_NUMBER} \. (?={_SPACE}\d)
        | (?:{_SOMETIMES_LAST}) \. (?={_CLOSER}*+\s) (?!{_CLOSER}*+ {_SPACE} (?:{_OPENERS})\b(?!\.))
      )
    | (?: \.\.++ | … | [!?]++ {_CLOSER}++ | \.\ \.(?:\ \.)++ ) (?={_SPACE}\p{{Ll}})
    | {_WIDE_STOP} [」』] (?=\p{{Hiragana}})
    | (?P<end>
          {_WIDE_STOP}++ (?:(?!\u201c){_CLOSER})*+
        | [\p{{Sentence_Terminal}}…]++ {_CLOSER}*+ (?:\ \.(?=\s))*+ (?=\s)
      )
    | [\p{{Sentence_Terminal}}…]++
"""


def sentence_spans(text: str) -> list[Span]:
    """The offsets of each sentence, without the white space and the list, heading and quotation marks before it."""
    return [
        (offset + start, offset + end)
        for offset, passage_end in passage_spans(text)
        for start, end in _sentences(text[offset:passage_end])
    ]


def _sentences(passage: str) -> Iterator[Span]:
    ends = [token.end() for token in _tokens().finditer(passage) if token["end"]]
    for start, end in zip([0, *ends], [*ends, len(passage)], strict=True):
        sentence = passage[start:end].lstrip().lstrip("> \t").lstrip()
        if has_words(sentence):
            first = end - len(sentence)
            yield first, first + len(sentence.rstrip())


@cache
def _tokens() -> "Pattern[str]":
    import regex  # Here, because most jobs count no sentences and every command pays for imports.

    return regex.compile(_TOKEN, regex.VERBOSE)
