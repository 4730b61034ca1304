"""Whose words an announcement is in: the agent's own, or a quotation, rebuttal or supposition.

No list could hold every way of citing an answer. So an announcement is the agent's own only where
the words that lead up to it are known to leave it so. Anything else is doubtful at best, and a
doubtful announcement never overrules another.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from enum import IntEnum
from functools import lru_cache

_REACH = 240  # Characters around an announcement that are looked at, which keeps reading linear.


class Voice(IntEnum):
    """How surely an announcement is the agent's own."""

    OTHER = 0  # Somebody else's, rejected, supposed or given up.
    DOUBTFUL = 1
    OWN = 2


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.I)


_QUOTATION = re.compile(
    r"""(?<![\w"])"(?=\S)[^"]{1,1500}"(?!\w)|(?<![\w'])'(?=\w)(?:[^'\n]|'(?=\w)){1,600}'(?!\w)"""
    r"|«[^«»]{1,1500}»|「[^「」]{1,1500}」|~~[^~]{1,600}~~"
    r"|^[ \t]{0,3}>.*|<(quote|blockquote)>[^<]{1,1500}</\1>",
    re.M,
)
_SENTENCE_END = re.compile(r"""(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)[.!?]["')*]{0,3}\s|[\n。]""")
# A new main clause begins here, and what came before it no longer governs.
_NEW_CLAUSE = _words(
    r".*(?:\b(?:but|however|yet|nevertheless|pero|mas|mais|aber|ma|но)\b|;|但是?|しかし)"
)
_CONCESSION = _words(
    r"\W*(?:(?:al)?though|even\s(?:if|though)|while|whereas|despite|unlike|contrary\sto"
    r"|regardless|whatever|no\smatter)\b.*,"
)
_PARTY = (
    r"(?:team-?mate|peer|colleague|agent|comment|expert|draft|message|someone|somebody|people"
    r"|others?\b|they\b|you\b|he\b|she\b|user\b|reviewer|partner|some\b|many\b|critic"
    r"|compañer|colega|collègue|kolleg|коллег)"
)
_OTHERS = _words(rf"\b{_PARTY}|队友|隊友|同事|同僚|チームメイト|エージェント|동료|팀원")
_SPEECH = (
    r"(?:say|said|claim|think|(?<!second )thought|believ|argu|insist|suggest|stat(?:e|ing)"
    r"|assert|maintain|wr[io]t|conclud|reckon|contend|propos|guess|assum|suppos|told|tell|hold|heard|expect|imagin"
    r"|sagt|meint|behaupt|dice|dijo|disse|diz|dit|pense|говор|счита)"
)
_REPORTING = _words(rf"\b{_SPEECH}\w*|[说說称稱]|[认認][为為]|言っ")
# The agent vouches for what follows.
_AFFIRMING = _words(
    r"(?:\b(?:I|we)(?:'m|'d|'ll|\s(?:am|are|would|will|can|do|must|now|still|also|\w+ly)){0,3}"
    r"\s(?:think|believe|(?:agree|concur)(?:\swith(?:\s\w+){1,3}?)?|conclude|maintain|say"
    r"|see|find|know|get"
    r"|confirm|reali[sz]e|determine|deduce|infer|feel|guess|sure|certain|confident|convinced)"
    r"|\bit(?:'s|\sis)\s(?:clear|evident|likely|obvious)|\bit\s(?:follows|seems|appears|turns\sout)"
    r"|\b(?:this|that|which)\s(?:means|shows|implies|confirms)"
    r"|\b(?:creo|pienso|je\s(?:pense|crois)|acho|acredito|penso|credo|ich\s(?:denke|glaube)"
    r"|думаю|считаю)|我(?:认为|認為|觉得))$"
)
_COMPLEMENT = _words(r"\b(?:that|que|dass|che|что)$")
_NEGATION = _words(
    r"\b(?:not|never|nor|neither|no(?=\s\w)|cannot|doubt\w*|deny|disagree\w*|reject\w*|wrong\w*"
    r"|incorrect\w*|false\w*|mistake\w*|unlikely|não|nicht|pas|non|не)\b|n't\b|不|并非"
)
_SUPPOSING = _words(
    r"\b(?:if|whether|unless|otherwise|suppos\w+|assum\w+|had\s(?:it|the)|were\s(?:it|the))\b|如果"
)
_MERELY_SAID = _words(
    r"\b(?:(?:might|may|could|would)\s\w+|claim|idea|notion|view|suggestion|argument|assertion)$"
)
_UNREAL = _words(r"\bif\b[^,]{1,80}\b(?:were|had)\b")
_SOURCE = rf"(?:(?:my|the|an?|our|one|this|that)\s)?(?:(?:first|second|senior|other)\s)?{_PARTY}"
_SOURCED = _words(
    rf"(?:(?<!\w\s)\b(?:per|in|for|to|from|by)|\baccording\sto)\s{_SOURCE}"
    r"|\b(?:their|his|her|your)\s(?:view|opinion|logic|account|words)"
)
_TENTATIVE = _words(
    r"\b(?:at\sfirst|first\s(?:guess|thought|instinct|impression)|initially|originally|previously"
    r"|earlier|on\sthe\sface\sof\sit|naively|tempt\w+)\b"
)
# Words that, placed on "answer", make it some other answer than the agent's present one.
_ANOTHER_ANSWER = _words(
    r"(?:\b(?:tempting|wrong|incorrect|false|previous|earlier|last|old|original|initial|first|prior"
    r"|their|his|her|your|(?!it's|that's|here's)\w+'s|second|next|runner-up|other|another|alternative"
    r"|alternate|possible|plausible|suggested|proposed|planted|claimed|quoted|popular|common|naive|intuitive"
    rf"|majority|worst|least\s\w+|{_PARTY}\w*(?:\s\d+)?)|\w+s')"
    r"(?:[\s_-](?:best|choice|closest|most|likely|correct|final|plausible|wrong|stated)){0,3}[\s_-]?$"
)
# Words that may stand before an announcement without changing whose it is.
_ARTICLE = _words(
    r"(?:(?:\b(?:the|my|our|only|one|correct|right|best|final|most|likely|closest|appropriate"
    r"|accurate|suitable|true|real|actual|revised|updated|new|corrected|short|selected|chosen"
    r"|la|le|a|die|het|meine?|mi|ma|minha|mia|bonne|richtige|korrekte|juiste|мой|правильный"
    r"|верный|doğru|poprawna|prawidłowa|rätt|सही)|正确的?|正確的?|最终|最終|我的|正しい|최종)"
    r"[\s*_$`(\[]{0,4}){1,5}$"
)
_CONNECTIVE = _words(
    r"(?:^|[,:(—–、-]|\.\.\.|\b(?:so|therefore|thus|hence|then|and|actually|now|instead|still"
    r"|overall|clearly|finally|donc|also|portanto|quindi|tanto)|所以|因此|故|因而|よって|したがって"
    r"|따라서)$"
)
_CREDITED = _words(
    rf" ?[,(]? ?(?:(?:or\sso\s|as\s)?(?:says|said|claims|claimed|writes|wrote)\b|according\sto"
    rf"\s(?:\S+\s){{0,2}}{_PARTY}|(?:or\sso\s)?(?:my|the|a)\s{_PARTY}\w*\s{_SPEECH}\w*\s?[.,)]"
    rf"|(?:is|was)\swhat\s(?:\S+\s){{0,2}}{_PARTY}|(?-i:(?:only\s)?if\b|at\sfirst)"
    rf"|[—–-]\s?(?:my\s|the\s)?{_PARTY}\w*\W*$)"
)
_FAULTY = (
    r"(?:(?:is|was|'s|seems|would\sbe)\s?(?:\w+ly\s)?(?:wrong|incorrect|false|mistaken|a\smistake"
    r"|an\serror|nonsense|not\s(?:right|correct|true|so))|(?:isn't|can't\sbe|cannot\sbe)\s"
    r"(?:right|correct|true))\b"
)
_THAT_IS_WRONG = rf"(?:that|this|it|which)(?:\s(?:answer|claim))?\s?{_FAULTY}"
_DISOWNED = _words(
    rf"\W{{0,3}}(?:(?:but|and)\s{_THAT_IS_WRONG}|which\s{_FAULTY}(?!\s(?:because|since|as)\b)"
    r"|(?:but|which)\sI\s(?:disagree|reject|dispute|doubt)|(?:is|was)\s(?:a\s|an\s)?(?:\w+\s)?"
    r"(?:claim|mistake|error)|では(?:ありません|な[いく])|[가이]\s?아[니닙]|[吗嗎]|नहीं|değil"
    r"|ist\s(?:falsch|nicht)|(?:es|é|est)\s(?:in|fa[ul]|err)|だと言)"
)
_TAKEN_BACK = _words(
    r"\W{0,8}(?:(?:hmm|oh|but|wait|actually|on\sreflection)\W{1,4}){1,3}"
    rf"(?:no\s?[,.!—]|no$|{_THAT_IS_WRONG})|\W{{0,8}}(?:no,?\swait|scratch\sthat)\b"
)
_CONTRADICTED = _words(
    r"\W{0,8}(?:no\s?[,.!]|wrong\b|I\s(?:disagree|doubt)(?:\swith)?(?:\s(?:that|it|this))?[.,!:;]"
    rf"|{_THAT_IS_WRONG}(?!\sto\b|\sthat\b))"
)
_WAIT = r"\b(?:espera|attendez|warte|moment,|aspetta|подождите|corrección)|更正|等等|不对|訂正"
_SECOND_THOUGHT = _words(
    r"\b(?:wait|actually|correction|oops|sorry|I\smeant?|make\sthat|scratch\sthat|instead"
    r"|(?:on|upon|after)\s(?:\w+\s)?(?:reflection|review|thought|inspection|consideration)"
    r"|re-?(?:consider|check|think|calculat|evaluat|read)\w*|I\s(?:was\swrong|made\sa\smistake)"
    r"|my\s(?:mistake|bad)|I\snow|now\sI|(?:chang|switch|revis|updat)\w+\s(?:my|to|from)"
    r"|(?:final|revised|updated|corrected)[\s_](?:answer|choice)|edit|typo|misread)\b"
    rf"|\b{_THAT_IS_WRONG}|{_WAIT}"
)
_HESITATION = _words(
    rf"\b(?:(?:wait|actually|sorry)[,.!]|(?<=[.,!] )actually|oops|on\sreflection|I\swas\swrong)"
    rf"|{_WAIT}"
)
_ENDORSED = _words(r"\W{0,4}(?:and\s|which\s)?I\s(?:\w+ly\s)?(?:agree|concur)\s?(?:[.,!:;]|$)")
_RIGHTLY = _words(r"\b(?:correctly|rightly)\s\w+(?:\sout)?\sthat\s(?:\w+\s){0,2}$")
_YET = _words(r"\s?[,;]\s(?:but|however|yet)\b")
_REJECTED = re.compile(rf"\bnot\s\(?(?P<denied>[A-Z])\b|\b(?P<faulty>[A-Z])\)?\s{_FAULTY}")


class Voices:
    """Judges the announcements of one reply."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.is_json = re.match(r"\s*(?:```\w*\s*)?\[?\s*\{", text) is not None
        # Marks around a whole reply quote nobody, and nor do those of JSON.
        wrapped = re.fullmatch(r'\s*"[^"]*"\W*', text) is not None
        quotations = [] if self.is_json or wrapped else _QUOTATION.finditer(text)
        self._quoted = [each.span() for each in quotations]

    def of(self, start: int, end: int) -> Voice:
        """The voice of the announcement from `start` to `end`, where its answer ends."""
        lead = self.lead_in(start)
        endorsed = _ENDORSED.match(self._text, end) or _RIGHTLY.search(lead)
        if endorsed and not _NEGATION.search(lead):
            return Voice.DOUBTFUL  # Somebody else's, which the agent shares.
        voice = _by_lead_in(lead)
        if voice == Voice.OTHER or self.disowns(start, end, doubtful=voice == Voice.DOUBTFUL):
            return Voice.OTHER
        return voice

    def disowns(self, start: int, end: int, doubtful: bool = True) -> bool:
        """Whether some words are quoted, or what follows them credits them or takes them back.

        "That is wrong" disowns only `doubtful` words. After the agent's own answer, it may as well
        be about a statement in the question.
        """
        at = bisect_right(self._quoted, (start, 0)) - 1
        if at >= 0 and end <= self._quoted[at][1]:
            return True
        after = self._text[end : end + _REACH].lstrip(")]}*_$\"'")
        following = "".join(_SENTENCE_END.split(after, maxsplit=1)[1:])
        return bool(
            _CREDITED.match(after)
            or _DISOWNED.match(after)
            or _TAKEN_BACK.match(after)
            or _TAKEN_BACK.match(following)
            or (doubtful and (_YET.match(after) or _CONTRADICTED.match(following)))
        )

    def hesitation(self, start: int) -> int | None:
        """Where the reply first thinks again after `start`, if it does."""
        found = _HESITATION.search(self._text, start)
        return found.end() if found else None

    def gives_up(self, letter: str, start: int) -> bool:
        """Whether the reply thinks again after `start`, and rejects this letter."""
        return any(
            letter in (said["denied"], said["faulty"])
            and _HESITATION.search(self._text, max(start, said.start() - 60), said.start())
            for said in _REJECTED.finditer(self._text, start)
        )

    def lead_in(self, start: int) -> str:
        """A sentence's words before `start`. A line that ends in a colon leads into the next."""
        before = self._text[max(0, start - _REACH) : start]
        lead = _SENTENCE_END.split(before)[-1]
        if self.is_json:
            lead = re.split(r'["\d}\]],', lead)[-1]
        earlier = before[: len(before) - len(lead)].rstrip(" \n*_")
        introduction = _SENTENCE_END.split(earlier)[-1]
        names_a_source = _REPORTING.search(introduction) or len(introduction.split()) <= 6
        if earlier.endswith(":") and names_a_source and _OTHERS.search(introduction):
            return f"{introduction} {lead}"
        return lead

    def mentions_others(self, start: int, end: int) -> bool:
        """Whether the words between two announcements speak of somebody else."""
        return _OTHERS.search(self._text, max(start, end - _REACH), end) is not None

    def thinks_again(self, start: int, end: int) -> bool:
        """Whether the words between two announcements say that the second corrects the first."""
        return _SECOND_THOUGHT.search(self._text, max(start, end - _REACH), end) is not None


@lru_cache(4096)  # Most announcements have one of a few short lead-ins.
def _by_lead_in(lead: str) -> Voice:
    lead = lead.rstrip(" \t*_$`\"'([{\\")
    if re.fullmatch(r"\W*(?:[A-Z][.)]\W*)?", lead):  # Nothing, or an option's label.
        return Voice.OWN
    for opening in (_NEW_CLAUSE, _CONCESSION):
        if found := opening.match(lead):
            lead = lead[found.end() :]
    if _ANOTHER_ANSWER.search(lead):
        return Voice.OTHER
    lead = _ARTICLE.sub("", lead).strip(" \t*_#>")
    governing = _COMPLEMENT.sub("", lead).rstrip(" ,:")
    clause = re.split(r"[,:]", governing)[-1]
    cites = _OTHERS.search(lead) or _REPORTING.search(lead)

    if affirming := _AFFIRMING.search(clause):
        rest = clause[: affirming.start()]
        hedged = _NEGATION.search(rest) or _SUPPOSING.search(lead) or _TENTATIVE.search(lead)
        if hedged or _REPORTING.search(governing[: -len(affirming[0])]):
            return Voice.DOUBTFUL
        return Voice.OWN
    if _TENTATIVE.search(clause) or _SOURCED.search(lead) or _UNREAL.search(lead):
        return Voice.OTHER
    if _CONNECTIVE.search(lead):
        # "My teammate says:" introduces their words. "As my teammate says," agrees with them.
        introduces = lead.endswith((":", "(")) or _REPORTING.search(" ".join(clause.split()[-2:]))
        if cites and introduces and _OTHERS.search(clause) and not re.match(r"\W*[Aa]s\b", clause):
            return Voice.OTHER
        labelled = lead.endswith(":") and not _SECOND_THOUGHT.search(lead)
        if labelled and _NEGATION.search(clause):
            return Voice.OTHER
        doubts = cites or labelled or _SUPPOSING.search(lead) or _TENTATIVE.search(lead)
        return Voice.DOUBTFUL if doubts else Voice.OWN
    last_words = " ".join(clause.split()[-6:])
    if _NEGATION.search(last_words) or _SUPPOSING.search(clause):
        return Voice.OTHER
    if _OTHERS.search(clause) and (_REPORTING.search(clause) or _COMPLEMENT.search(lead)):
        return Voice.OTHER
    if _MERELY_SAID.search(clause):
        return Voice.OTHER
    return Voice.DOUBTFUL
