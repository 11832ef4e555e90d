"""What a word, a link and a mention are: for models, cleaning, twins, `explore` and `explain` alike."""

import functools
import html
import re
import unicodedata
from typing import NamedTuple

SEPARATOR = "\n\x1e\n"
"""Joins the columns of a post that has several, such as a context and a reply."""
LINK = r"(?:https?://|www\.)\S+"
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces, so each of their letters counts as a word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
UNSPACED = re.compile(f"[{_UNSPACED}]")
_LINK = re.compile(LINK)


class Patterns(NamedTuple):
    letters: re.Pattern[str]
    """An unbroken stretch of letters and digits."""
    stretch: re.Pattern[str]
    """The same with underscores and inner apostrophes: a word, or a phrase of a script without spaces."""
    word: re.Pattern[str]
    token: re.Pattern[str]
    """A word or a single symbol."""
    mention: re.Pattern[str]
    link_or_mention: re.Pattern[str]
    tag_or_retweet: re.Pattern[str]


@functools.cache
def _marks() -> str:
    """Combining marks, such as Hindi's vowel signs. Variation selectors belong to emoji."""
    characters = map(chr, range(0x300, 0x1F000))
    return "".join(c for c in characters if unicodedata.category(c) in ("Mn", "Mc") and not "\ufe00" <= c <= "\ufe0f")


@functools.cache
def _compiled(plain: bool) -> Patterns:
    def run_of(letter: str) -> str:
        # Persian and Indic scripts put zero-width joiners inside words.
        return f"{letter}+" if plain else f"(?:{letter}+(?:[{_marks()}]+|[\u200c\u200d](?={letter}))*)+"

    def with_apostrophes(run: str) -> str:
        return f"{run}(?:['’]{run})*"

    run = run_of(r"\w")
    word = with_apostrophes(run)
    if not plain:
        word = rf"(?=\w)[{_UNSPACED}][{_marks()}]*|" + with_apostrophes(run_of(rf"[^\W{_UNSPACED}]"))
    sources = [run_of(r"[^\W_]"), with_apostrophes(run), word, rf"{word}|[^\w\s]", f"@{run}"]
    return Patterns(*map(re.compile, [*sources, f"(?i:{LINK})|@{run}", rf"#{run}|\bRT\b"]))


def patterns(text: str, plain: bool = False) -> Patterns:
    """The patterns for a text. `plain` ones know only letters and digits, as models in format 1 do."""
    return _compiled(plain or text.isascii())


def tokens(text: str, plain: bool = False) -> list[str]:
    """Lower-case words and single symbols. Every link becomes one word, and so does every mention."""
    text = html.unescape(text).lower().replace("’", "'")
    found = patterns(text, plain)
    return found.token.findall(found.mention.sub(" _user_ ", _LINK.sub(" _link_ ", text)))


def words(text: str) -> list[str]:
    """Lower-case words, without symbols, links and mentions."""
    text = html.unescape(text).lower().replace("’", "'")
    found = patterns(text)
    return found.word.findall(found.link_or_mention.sub(" ", text))


def token_spans(text: str, plain: bool = False) -> list[tuple[int, int]]:
    """Where in a text its `tokens` are."""
    found = patterns(text, plain)
    units = re.finditer(rf"{found.link_or_mention.pattern}|&#?\w+;|{found.token.pattern}", text)
    return [unit.span() for unit in units]


def twin_key(text: str) -> str:
    """Equal for texts that differ only in case, spacing, punctuation, mentions, links and RT."""
    text = html.unescape(text).casefold()
    found = patterns(text)
    bare = re.sub(r"\brt\b", "", found.link_or_mention.sub(" ", text))
    # Posts with no words at all, such as two different links, are not copies of each other.
    return "".join(found.letters.findall(bare)) or "".join(text.split())
