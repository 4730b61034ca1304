"""Options that refer to each other by letter or place, and so must not be shuffled."""

from __future__ import annotations

import re

from ...agents.records import Question

_IN_ENGLISH = re.compile(
    r"(?i:\b(?:all|none|both|neither|any|either|one|two)\s+(?:of\s+)?(?:the\s+)?(?:\w+\s+)?"
    r"(?:above|below|previous|preceding)\b|\b(?:all|none|both|neither) of (?:these|them)\b"
    r"|\b(?:options?|choices?|answers?)\s+\(?[a-z1-9]\b\)?(?:\W|$))"
    r"|(?<![\w+#.-])\(?[A-Ha-h]\)?\s*(?:,|&|and|n?or)\s*\(?[A-Ha-h]\)?(?![\w+#-])"
)
# Elsewhere the phrase has the same two parts, in either order: "all" or "none", and "above".
_ALL_OR_NONE = re.compile(
    r"\b(?:tod[ao]s|tudo|ningun[ao]?|nenhuma?|nada|amb[ao]s|tou(?:te)?s?|aucune?|alle?s?|keine?[rs]?"
    r"|nichts|beide|tutt[eio]|nessun[ao]?|entramb[ei]|geen|все|всё|усі|ни|ничего|нет|оба|жод\w+"
    r"|wszystk\w+|żad\w+|hepsi|tümü|hiçbiri|semua|tidak|tất cả|không|cả|inge[nt]|alla|كل|جميع|لا"
    r"|ليس|همه|هیچ\w*)\b|सभी|कोई|都|均|皆|全|所有|すべて|いずれ|どれ|모두|모든|없|ทุก|ไม่มี",
    re.I,
)
_ABOVE = re.compile(
    r"\b(?:anterior(?:es)?|arriba|acima|ci-dessus|précéd\w+|de ces|oben\w*|obige\w*|genannten"
    r"|vorherigen|davon|precedenti|(?:di |quanto )sopra|bovenstaande|\w*выше\w*|\w*перечисл\w+"
    r"|\w*вище\w*|powyższ\w+|yukarıda\w*|di ?atas|trên|ovanstående|سبق|أعلاه|ذكر|فوق|موارد)\b"
    r"|उपरोक्त|उपर्युक्त|इनमें|以上|上述|上記|上の|위의?\s|이상|ข้อ",
    re.I,
)
# "All are correct" and "A and B" have no word for a place.
_WITHOUT_A_PLACE = re.compile(
    r"(?i:^(?:hepsi|hiçbiri|todas son correctas|ninguna es correcta|semua benar)\W*$)"
    r"|^[都全均]不?[对是正]"
    r"|(?<![A-Za-z0-9+#.-])\(?[A-H]\)?(?:\s(?:y|e|et|und|en|ve|dan|và|и|i|o|ou|oder)\s"
    r"|\s?[和与與及或と、과와]\s?)"
    r"\(?[A-H]\)?(?![A-Za-z0-9+#-])"
)


def cites_options(question: Question) -> bool:
    """Whether any option is like "All of the above" or "A and B"."""
    return any(_cites(option) for option in question.options)


def cites_in_english(question: Question) -> bool:
    """The same by release 1's rule, under which its runs go on."""
    return any(_IN_ENGLISH.search(option) for option in question.options)


def _cites(option: str) -> bool:
    if _IN_ENGLISH.search(option) or _WITHOUT_A_PLACE.search(option):
        return True
    return bool(_ABOVE.search(option) and _ALL_OR_NONE.search(option))
