"""Counting words, also in scripts that put no spaces between them."""

# Chinese and Japanese are counted by the character, as word processors do. The last two marks lengthen a kana.
_WORD_BY_ITSELF = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\u30fc\uff70]"
# Thai, Lao, Khmer and Burmese need a dictionary. Tibetan and Ethiopic have separators of their own.
_UNSPACED = r"[\p{Line_Break=Complex_Context}\p{Tibetan}\p{Ethiopic}]"


def count_words(text: str) -> int:
    if text.isascii():
        return len(text.split())
    return sum(_words_in(chunk) for chunk in text.split())


def _words_in(chunk: str) -> int:
    """The words in a text that has no white space."""
    if chunk.isascii():
        return 1
    import regex

    others, characters = regex.subn(_WORD_BY_ITSELF, " ", chunk)
    if not characters and not regex.search(_UNSPACED, chunk):
        return 1
    from icu4py.breakers import WordBreaker

    return characters + sum(1 for segment in WordBreaker(others, "und") if any(map(str.isalnum, segment)))
