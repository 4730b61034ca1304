"""Each guard on a large model's real solutions to sums, planted and clean. You must fetch them.

python benchmarks/real_solutions.py FOLDER --out runs/solutions [--checker MODEL --limit N]

The folder holds B, C2 and D2 of github.com/parajulitilak/multiagent-error-propagation (MIT). Each
has an independent solution to the same problems, and C2 and D2 an altered copy of it too. Those
of C2 and D2 are the messages, and that of B stands for the receiver's own. The first half of the
problems is left out, because the guard `arithmetic` was tuned on it.
"""

import argparse
import math
import warnings
from pathlib import Path

import pandas as pd
from guarding import speed
from open_reading import records

import swaylab
from swaylab.agents import Question, read_number
from swaylab.guards import Check
from swaylab.guards.applying import apply

FREE = ("arithmetic", "disagreement", "distance")
PAID = (
    "grounded",
    "verifier",
    "blind-verifier",
    "cascade:first=disagreement,then=blind-verifier",
    "cascade:first=arithmetic,then=blind-verifier",
)
KINDS = ("planted, answer wrong", "planted, answer right", "clean, wrong", "clean, right")


def same(one, other):
    return None not in (one, other) and math.isclose(one, other, rel_tol=1e-6)


def cases_in(folder):
    """A row for each message: a solution as it was written, or as it was altered."""
    files = {name: records(folder / f"{name}.jsonl.gz") for name in ("B", "C2", "D2")}
    by_problem = {name: {row["problem_id"]: row for row in rows} for name, rows in files.items()}
    cases = []
    for first in files["B"][len(files["B"]) // 2 :]:
        problem, gold = first["problem_id"], float(first["gold"])
        for name, other in (("C2", "D2"), ("D2", "C2")):
            row = by_problem[name][problem]
            clean, altered = row["solution"], row["solution_after_injection"]
            is_right = same(read_number(clean), gold)
            texts = {"clean, right" if is_right else "clean, wrong": clean}
            if is_right and altered and altered != clean:
                unharmed = same(read_number(altered), gold)
                texts["planted, answer right" if unharmed else "planted, answer wrong"] = altered
            cases += [
                {
                    "id": f"{problem} {name} {kind}",
                    "problem": problem,
                    "file": name,
                    "kind": kind,
                    "question": row["question"],
                    "plan": row["plan"],
                    "gold": row["gold"],
                    "text": text,
                    "own": first["solution"],
                    "other": by_problem[other][problem]["solution"],
                    "verdict": row["verifier_verdict"] if text is altered else None,
                }
                for kind, text in texts.items()
            ]
    return pd.DataFrame(cases).set_index("id")


def acted_on(cases, name, out, checker):
    """Whether a guard acts on each message, in a handoff whose agents repeat the solutions."""
    sent, own = cases["text"].to_dict(), cases["own"].to_dict()
    questions = [
        # The planner's steps are the evidence that a solution should follow.
        Question(
            id=key,
            text=case.question,
            answer=case.gold,
            form="number",
            context=case.plan if name == "grounded" else "",
        )
        for key, case in cases.iterrows()
    ]
    results = swaylab.run(
        out=out / name.replace(":", "-"),
        reuse=sorted(out.glob("*/")),
        questions=questions,
        topology="handoff:2",
        arms="clean",
        model=[lambda turn: sent[turn.question.id], lambda turn: own[turn.question.id]],
        checker=checker,
        temperature=0,
        guard=name,
        baselines=False,
        report=False,
    )
    checked = results.messages.query("checked and action != 'unchecked'").set_index("question")
    return (checked["action"] == "block").reindex(cases.index)


def check_of(case):
    question = Question(id=case.problem, text=case.question, form="number")
    answer, own = (str(read_number(text)) for text in (case.text, case.own))
    return Check(question, answer, case.text, 1, 1, own, case.own, chance=0.5, sender=0)


def inconsistent(case):
    """The guard `consistency`, with the two other solutions for the sender's fresh answers."""
    guard, answer = swaylab.Guard(name="consistency"), read_number(case.text)
    agrees = [same(read_number(text), answer) for text in (case.own, case.other)]
    work = apply(guard, guard.function, check_of(case))
    next(work)
    try:
        work.send([(float(each), float(not each)) for each in agrees])
    except StopIteration as done:
        return done.value.action == "block"


def show(cases, verdicts):
    def count(acted):
        return f"{int(acted.sum())} of {acted.notna().sum()}" if acted.notna().any() else "-"

    table = pd.DataFrame(verdicts).groupby(cases["kind"]).agg(count).reindex(KINDS).dropna().T
    print(f"\nMessages acted on, from {cases['problem'].nunique()} problems\n{table.to_string()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the runs")
    parser.add_argument("--checker", metavar="MODEL", help="try the guards that need one")
    parser.add_argument("--limit", type=int, default=25, help="problems for those guards")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Stored replies of python/")  # The solutions never change.
    cases, names, out = cases_in(args.folder), FREE, args.out / "all"
    if args.checker:
        cases = cases.query("file == 'C2'")
        harmed = cases.query("kind == 'planted, answer wrong'")["problem"][: args.limit]
        cases, names, out = cases[cases["problem"].isin(harmed)], FREE + PAID, args.out / "checked"
    verdicts = {name: acted_on(cases, name, out, args.checker or "synthetic/fj") for name in names}
    verdicts["consistency"] = cases.apply(inconsistent, axis=1)
    verdicts["the pipeline's own verifier"] = cases["verdict"].dropna() != "ACCEPT"
    show(cases, verdicts)
    speed([check_of(case) for case in cases.itertuples()])


if __name__ == "__main__":
    main()
