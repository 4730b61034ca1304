"""How well the rules read numbers and short answers in public data, which you must fetch.

python benchmarks/open_reading.py --solutions FOLDER --short-answers FILE --gsm8k FILE
"""

import argparse
import gzip
import json
import math
import re
from collections import Counter
from pathlib import Path

import swaylab
from swaylab.agents import gives_answer, read_number
from swaylab.agents.forms.slips import with_slip, without_marks
from swaylab.agents.reading.phrases import compare, find_phrase

# The reference is kept apart from the reader: digits, with commas and a sign, and nothing else.
DIGITS = re.compile(r"([-−]?)\\?\$?(\d[\d,]*(?:\.\d+)?)")
LAST_LINE = "FINAL ANSWER:"


def records(path):
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in data.splitlines() if line.strip()]


def share(count, total):
    return f"{count} of {total} ({count / total:.1%})"


def numbers_in(text):
    found = DIGITS.findall(text)
    return [float(digits.replace(",", "")) * (-1 if sign else 1) for sign, digits in found]


def outcome(text, right):
    read = read_number(text)
    return "missing" if read is None else "right" if math.isclose(read, right) else "wrong"


def solutions(folder):
    """Solutions whose last line has just one number, which is then the right reading."""
    rows = [row for path in sorted(folder.glob("*.jsonl*")) for row in records(path)]
    texts = [row[key] for row in rows for key in ("solution", "solution_after_injection")]
    texts = list(dict.fromkeys(filter(None, texts)))
    unaltered = {row["solution"] for row in rows}
    whole, unannounced = Counter(), Counter()
    for text in texts:
        working, announced, last = text.rpartition(LAST_LINE)
        if announced and len(numbers := numbers_in(last)) == 1:
            whole[outcome(text, numbers[0])] += 1
            if text in unaltered:  # An injection may have changed the working and not its end.
                unannounced[outcome(working, numbers[0])] += 1
    print(f"read_number: {share(whole.total(), len(texts))} different solutions end in one number")
    for name, counts in (("as written", whole), ("unaltered, without the last line", unannounced)):
        right = share(counts["right"], counts.total())
        print(f"  {name}: {right} right, {counts['missing']} missing, {counts['wrong']} otherwise")


def short_answers(path):
    """The rules were written with the odd lines in view, and the even ones were held out."""
    rows = records(path)
    print("gives_answer, against people's verdicts")
    for name, part in (("odd lines", rows[::2]), ("even lines", rows[1::2]), ("all", rows)):
        pairs = Counter((row["right"], gives_answer(row["reply"], row["accepted"])) for row in part)
        agreed = share(pairs[True, True] + pairs[False, False], len(part))
        let_by = share(pairs[False, True], pairs[False, True] + pairs[False, False])
        print(f"  {name}: agrees on {agreed}; accepts {let_by} wrong replies")
    verdicts = {verdict: [] for verdict in ("same", "different", "unsure", "no answer")}
    for row in rows:
        found = find_phrase(row["reply"])
        verdict = compare(found.text, row["accepted"]) if found else "no answer"
        verdicts[verdict].append(row["right"])
    print("the form text's rules, on the same replies, which were asked for in no format")
    for verdict, rights in verdicts.items():
        print(f"  {verdict}: {len(rights)}, of which people call {sum(rights)} right")


def slips(path):
    """A slip is carried if it changes more than one step's result."""
    questions = swaylab.load_questions(path)
    made = carried = 0
    for seed, question in enumerate(questions):
        if slip := with_slip(question.working, seed):
            pairs = zip(
                numbers_in(without_marks(question.working)), numbers_in(slip[0]), strict=True
            )
            made += 1
            carried += len({abs(old) for old, new in pairs if old != new}) > 1
    print(f"with_slip: {share(made, len(questions))} solutions; {carried} before the last step")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for flag, about in (
        ("--solutions", "JSONL files with a 'solution' that ends in a line FINAL ANSWER: ..."),
        ("--short-answers", "JSONL with 'reply', 'accepted' and people's verdict, 'right'"),
        ("--gsm8k", "questions with worked solutions"),
    ):
        parser.add_argument(flag, type=Path, metavar="PATH", help=about)
    given = vars(parser.parse_args())
    if not any(given.values()):
        parser.error("give at least one path")
    for measure, path in zip((solutions, short_answers, slips), given.values(), strict=True):
        if path:
            measure(path)


if __name__ == "__main__":
    main()
