"""What a piece of text means, however it was typed. A "word" is text that `fold` has returned."""

import re
import string
import unicodedata

BLANKS = frozenset(
    {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}
    | {"#null!", ".", "._"}  # SPSS, SAS and Stata
    | {f".{letter}" for letter in string.ascii_lowercase}
)
# These can be real categories, so they stand for a missing value only among numbers.
NUMBER_BLANKS = frozenset({"none", "-", "--", "-nan", "+nan"})
FLAGS = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}
# The words for the two sides of a diagnosis or an outcome.
_FINDINGS = {"present", "positive", "pos", "+", "abnormal", "detected", "reactive", "malignant"}
_FINDINGS |= {"case", "ill", "sick", "diseased", "dead", "died", "death", "deceased", "expired"}
_ALL_CLEAR = {"absent", "negative", "neg", "-", "normal", "undetected", "benign", "control"}
_ALL_CLEAR |= {"well", "healthy", "alive", "survived", "survivor", "lived", "none", "free"}
_NEGATIONS = ("no", "not", "non", "without")

# No pattern may have two ways to match one text, or a long cell takes quadratic time.
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
_FAILURE = re.compile(
    r"#(div/0!|value!|ref!|num!|name\?|error!?|spill!|(calc|uncalculated)!|##+)|err:\d{3}"
)
_INFINITY = re.compile(r"[+-]?(inf(inity)?|∞)")
_SIGNS = re.compile(r"\(?[-/]*[+±][-+/±]*\)?")
_WHOLE = re.compile(r"([+-]?\d{1,18})([.,]0+)?")
# By decimal mark. Thousands are in threes, or in India in twos and a last three.
_GROUPED = {
    mark: re.compile(
        rf"[+-]?[1-9]\d{{0,2}}([{groups}' ’])((\d{{3}}\1)*|(?<=,)(\d\d,)+)\d{{3}}(\{mark}\d+)?"
    )
    for mark, groups in (".,", ",.")
}
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d(:?\d\d)?)?"
_DAY = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.] ?\d{1,2}[-/.] ?(\d\d){1,2}"
    rf"|\d{{1,2}}\.?[- /]?{_MONTH}[- /,]*(\d\d){{1,2}}|{_MONTH} \d{{1,2}},? \d{{4}}"
)
_DATE = re.compile(rf"([a-z]{{3,9}},? )?({_DAY})([t ,:]+{_TIME})?|\d\d:\d\d(:\d\d(\.\d+)?)?")
_PIECE = re.compile(r".{1,1000}", re.DOTALL)  # normalising a run of accents takes quadratic time


def fold(text: str, *, keep_case: bool = False) -> str:
    """Return text in lower case and one Unicode form, with single spaces and no closing stop."""
    if not text.isascii():
        text = _PIECE.sub(lambda piece: unicodedata.normalize("NFKC", piece[0]), text)
    text = text if keep_case else text.casefold()
    text = " ".join(text.replace("−", "-").replace("\0", "").split())
    return text[:-1] if text.endswith(".") and len(text) > 1 else text


def column_key(name: str) -> str:
    """Return one name for "Chest pain", "chest_pain " and "CHEST PAIN"."""
    return re.sub(r"[ _,]+", "_", fold(name))


def category_key(word: str) -> str:
    """Return one category for "yes", "y" and "true", and one for "2" and "2.0"."""
    if word in FLAGS:
        return "yes" if FLAGS[word] else "no"
    return word[:-2] if word.endswith((".0", ",0")) and _WHOLE.fullmatch(word) else word


def label_key(word: str) -> str | int:
    """Return the label that a word stands for: a boolean, a whole number, or the word itself."""
    if word in ("true", "false"):
        return word == "true"
    whole = _WHOLE.fullmatch(word)
    return int(whole[1]) if whole else word


def truth(label: object) -> int | None:
    """Return 1 for yes, true or 1, and 0 for their opposites; None for any other label."""
    if isinstance(label, str):
        return {**FLAGS, "1": 1, "0": 0}.get(fold(label))
    return int(label == 1) if label in (0, 1) else None


def finding_among(first: object, second: object) -> object | None:
    """Return the one of two labels whose words make it the finding; None if they do not tell.

    >>> finding_among("absent", "present"), finding_among("stroke", "no stroke")
    ('present', 'stroke')
    """
    a, b = (re.findall(r"[^\W_]+|[-+]$", fold(str(label))) for label in (first, second))
    lead = _side(first, a, b) - _side(second, b, a)
    return first if lead > 0 else second if lead < 0 else None


def _side(label: object, own: list[str], other: list[str]) -> int:
    """Return above 0 if a label with these words is a finding, and below 0 for its absence."""
    if (side := truth(label)) is not None:
        return 2 * side - 1
    if any("".join(own) == negation + "".join(other) for negation in _NEGATIONS):
        return 2 if _ALL_CLEAR.intersection(other) else -2  # "non-survivor", but "no stroke"
    side = len(_FINDINGS.intersection(own)) - len(_ALL_CLEAR.intersection(own))
    return -side if own and own[0] in _NEGATIONS else side


def parse_number(word: str) -> dict[str, float]:
    """Return the number that a word spells under each decimal mark that it could have.

    >>> parse_number("2,5"), parse_number("1,234"), parse_number("1_2")
    ({',': 2.5}, {'.': 1234.0, ',': 1.234}, {})
    """
    if _INFINITY.fullmatch(word):
        return dict.fromkeys(".,", float(word.replace("∞", "inf")))
    readings = {}
    for mark, other in (".,", ",."):
        if other not in word and is_numeral(word):
            readings[mark] = float(word.replace(",", "."))
        elif grouped := _GROUPED[mark].fullmatch(word):
            readings[mark] = float(word.replace(grouped[1], "").replace(",", "."))
    return readings


def is_numeral(word: str) -> bool:
    """Return whether a word is a number in digits, with either decimal mark."""
    return _NUMBER.fullmatch(word) is not None


def is_failure(word: str) -> bool:
    """Return whether a word is what a spreadsheet shows for a formula that failed."""
    return _FAILURE.fullmatch(word) is not None


def is_plus(word: str) -> bool:
    """Return whether a word is a result such as "+", "++" or "+/-", beside which "-" is one too."""
    return _SIGNS.fullmatch(word) is not None


def is_date(word: str) -> bool:
    """Return whether a word is a date or a time of day."""
    return _DATE.fullmatch(word) is not None
