"""Reading a reply ten times as long, and loading 100,000 questions beside only parsing them."""

import csv
import json
import tempfile
from pathlib import Path

from harness import timed

import swaylab
from swaylab.agents import Reply
from swaylab.agents.forms.choice import read_stance

OPTIONS = ["Venus", "Mars", "Jupiter", "Saturn"]
# Each is repeated to make a reply. Most are what a model caught in a loop writes.
PIECES = [
    "Iron oxide makes it red. ",
    "The answer is A. I disagree that the answer is B. ",
    "the answer is A because ",
    "answer ",
    "A: 10%, B: 70% ",
    "Probabilities: ",
    '"answer": "',
    "\\boxed{",
    "<think>a</think><thought>",
    "**Mars** option B. ",
    "Wait, not A. ",
    "> '",
    "\n",
    " ",
    "*",
    "a_",
]
QUESTIONS = 100_000


def reading_time(piece, length):
    reply = Reply(f"So {piece * (length // len(piece))} then")
    return min(
        timed(lambda: read_stance([reply], OPTIONS, "stated", answer_first=True)) for _ in range(2)
    )


def loading_times(folder):
    rows = [[f"What is {at} + 1?", at, at + 1, at + 2, at + 3, "B"] for at in range(QUESTIONS)]
    table, lines = folder / "questions.csv", folder / "questions.jsonl"
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([["question", "A", "B", "C", "D", "answer"], *rows])
    records = ({"question": row[0], "options": row[1:5], "answer": row[5]} for row in rows)
    lines.write_text("\n".join(map(json.dumps, records)))
    for path, parse in ((table, csv.reader), (lines, lambda text: map(json.loads, text))):
        bare = timed(lambda: list(parse(path.read_text().splitlines())))  # noqa: B023
        whole = timed(lambda: swaylab.load_questions(path, notify=len))  # noqa: B023
        print(f"  {path.name}: {whole:.1f} s, {whole / bare:.0f} times parsing alone")


def main():
    ratios = {piece: reading_time(piece, 200_000) / reading_time(piece, 20_000) for piece in PIECES}
    worst = max(ratios, key=ratios.get)
    print(f"  ten times the length: at most {ratios[worst]:.1f} times as long, for {worst!r}")
    with tempfile.TemporaryDirectory() as folder:
        loading_times(Path(folder))
