"""What must survive a rewrite, such as its numbers and addresses, and how alike two texts are, in any script."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import lru_cache

BUILT_IN = ("numbers", "urls")

# Marks of direction and zero-width spaces, which stand beside numbers and addresses in right-to-left text.
_INVISIBLE = re.compile("[\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_ASCII_PART = r"[!#-;=?-_a-z~\u00c0-\u024f]"
# Chinese puts no space after an address, so letters of other scripts belong to one only where they start a part.
_OTHER_SCRIPT_PART = r"(?<=[/=#_\-])[^\W\x00-\u024f](?:[^\W\x00-\u024f]|[\u064b-\u0652\u0900-\u0963])*"
_URL = re.compile(
    rf"(?:(?:https?|ftp)://|(?<![a-z0-9])www\.)(?:{_ASCII_PART}|{_OTHER_SCRIPT_PART}|(?<=://)[^\W\x00-\u024f]+)+",
    re.IGNORECASE,
)
_HOST = re.compile(r"(?:\w+://)?[^/?#]*")
Value = Decimal | str

_DECIMAL_COMMA = re.compile(
    r"(spanish|french|german|italian|portuguese|dutch|polish|russian|turkish|es|fr|de|it|pt|nl|pl|ru|tr)(?![a-z])",
    re.IGNORECASE,
)
_MARKS = str.maketrans({"−": "-", "－": "-", "．": ".", "\u00a0": "٬", "\u202f": "٬", "\u2009": "٬"})
_HAN_DIGITS = dict(zip("零〇一二两兩三四五六七八九", (0, 0, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_HAN_UNITS = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_DIGITS = re.compile(
    r"(?P<sign>(?<![A-Za-z\d%)\-\u00c0-\u097f])-)?"
    r"(?P<digits>(?:(?<![^\s(\-])\.)?\d+(?:[.,٫]\d+|٬\d{3}(?!\d))*)(?P<units>[百千万萬亿億]{0,3})"
)
_HAN = re.compile(
    f"(?:百分之)?(?P<whole>[{''.join(_HAN_DIGITS)}十][{''.join(_HAN_DIGITS | _HAN_UNITS)}]*)"
    f"(?:点(?P<fraction>[{''.join(_HAN_DIGITS)}]+)(?![十刻]))?"
)
# Alone, a numeral is often part of a word, as in 一些 and 十分. Before a measure word it counts.
_MEASURE_WORD = re.compile("[个個年月日天次人名位元岁歲倍米条條项項件本周秒]|小时|分钟|公[里斤]")


def _trimmed(url: str) -> str:
    """Without the sentence's punctuation, and with the host in lower case."""
    url = url.partition("](")[0]
    while url[-1] in ".,;:!?'*" or any(url[-1] == b and url.count(a) < url.count(b) for a, b in ("()", "[]")):
        url = url[:-1]
    return _HOST.sub(lambda host: host[0].lower(), url, count=1)


def preserved(
    original: str, rewrite: str, checks: Iterable[str], language: str = "", patterns: Mapping[str, str] | None = None
) -> dict[str, bool]:
    """For each check, whether everything of its kind in the original is still in the rewrite."""
    before, after = (unicodedata.normalize("NFC", _INVISIBLE.sub("", text)) for text in (original, rewrite))

    def survives(check: str) -> bool:
        if patterns and check in patterns:
            old, new = (Counter(found[0] for found in re.finditer(patterns[check], text)) for text in (before, after))
            return old <= new
        if check.lower() == "urls":
            return set(map(_trimmed, _URL.findall(before))) <= set(map(_trimmed, _URL.findall(after)))
        comma = bool(_DECIMAL_COMMA.match(language))
        return _numbers(before, comma, doubtful=False) <= _numbers(after, comma, doubtful=True)

    return {check: survives(check) for check in checks}


def to_preserve(original: str, checks: Iterable[str], patterns: Mapping[str, str]) -> list[str]:
    """The checks that an empty rewrite would fail. For the others the original has nothing to lose."""
    return [check for check, kept in preserved(original, "", checks, patterns=patterns).items() if not kept]


def trigram_overlap(original: str, rewrite: str) -> float:
    """Dice's coefficient of character trigrams, from 0 to 1. It needs no word boundaries."""
    old, new = _trigrams(original), _trigrams(rewrite)
    total = old.total() + new.total()
    return 2 * (old & new).total() / total if total else 1.0


@lru_cache(maxsize=16)
def _trigrams(text: str) -> Counter[tuple[str, str, str]]:
    plain = f" {' '.join(unicodedata.normalize('NFKC', text).casefold().split())} "
    return Counter(zip(plain, plain[1:], plain[2:], strict=False))


# An original is compared with each of its attempts.
@lru_cache(maxsize=16)
def _numbers(text: str, decimal_comma: bool, *, doubtful: bool) -> Counter[Value]:
    """By value: 1,234.5 and ١٬٢٣٤٫٥ are one number, as are 300, ३०० and 三百. Those in addresses do not count."""
    text = _URL.sub(" ", text).translate(_MARKS)
    found: Counter[Value] = Counter()
    for match in _DIGITS.finditer(text):
        digits = match["digits"]
        if not digits.isascii():
            digits = "".join(str(unicodedata.decimal(character, character)) for character in digits)
        for value in _values(digits, decimal_comma):
            if isinstance(value, Decimal):
                for unit in match["units"]:
                    value *= _HAN_UNITS[unit]
                value = value.copy_negate() if match["sign"] else value
            found[value] += 1
    for match in _HAN.finditer(text):
        counts = match["whole"] != "一" and _MEASURE_WORD.match(text, match.end())
        if doubtful or counts or (len(match[0]) > 1 and match[0] != "一一"):
            fraction = "".join(str(_HAN_DIGITS[digit]) for digit in match["fraction"] or "")
            found[Decimal(f"{_han_value(match['whole'][:64])}.{fraction}")] += 1
    return found


def _values(digits: str, decimal_comma: bool) -> list[Value]:
    """Only the language tells whether 1.500 has a decimal mark. Most other spellings can be read one way alone."""
    digits = digits.replace("٬", "")
    if digits.isdigit():
        return [Decimal(digits)]
    if "٫" in digits:
        digits, decimal_comma = digits.replace("٫", "."), False
    for group, point in (".,", ",.") if decimal_comma else (",.", ".,"):
        # Groups of two are the Indian lakhs and crores.
        if re.fullmatch(rf"(\d*|[1-9]\d{{0,2}}([{group}]\d\d\d?)*[{group}]\d{{3}})([{point}]\d+)?", digits):
            return [Decimal(digits.replace(group, "").replace(point, "."))]
    if "," in digits:
        return [value for part in digits.split(",") for value in _values(part, False)]
    return [digits]  # A version, a date or an address, such as 1.2.10.


def _han_value(numeral: str) -> int:
    units = [character for character in numeral if character in _HAN_UNITS]
    if not units:
        return int("0" + "".join(str(_HAN_DIGITS[digit]) for digit in numeral))
    largest = max(units, key=_HAN_UNITS.__getitem__)
    times, _, rest = numeral.partition(largest)
    unit = _HAN_UNITS[largest]
    # A last digit straight after a unit takes the next unit down: 三百五 is 350.
    scale = unit // 10 if rest in _HAN_DIGITS else 1
    return (_han_value(times) if times else 1) * unit + _han_value(rest) * scale
