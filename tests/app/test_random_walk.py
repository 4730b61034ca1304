"""Whatever a user does, the page shows the set-up that its lists say, and nothing else."""

import os
import random
import re
import tomllib
from collections import Counter
from pathlib import Path

from app_driver import answers, answers_in, upload
from walking import take_a_step

import swaylab


def chosen_keys(page):
    """The study that the lists describe, worked out apart from the app."""
    read = "all => Object.fromEntries(all.map(list => [list.name, list.value]))"
    lists = page.locator(".setup select[data-chooses]").evaluate_all(read)
    keys = {"topology": f"{lists['topology']}:{lists['size']}", "model": lists["model"]}
    if lists.get("rounds"):
        keys["rounds"] = int(lists["rounds"])
    keys |= {key: lists[key] for key in ("schedule", "memory") if lists.get(key)}
    if lists["kind"] != "none":
        keys["inject"] = {key: lists[key] for key in ("kind", "site", "framing")}
    if lists["guard"] != "none":
        parts = {"site": lists["guard_site"], "threshold": lists.get("threshold")}
        keys["guard"] = {"name": lists["guard"], "action": lists["action"]}
        keys["guard"] |= {key: value for key, value in parts.items() if value}
    return keys


def played(study, question, arm):
    model = swaylab.TeamModel(study, question, arm)
    while model.running:
        model.step()
    return model


def check_pictures(page, study):
    stage = re.search(r"round (\d+) of", page.inner_text(".stage"))
    question = int(re.search(r"\d+", page.inner_text(".question"))[0])
    for side, arm in enumerate(page.locator(".arm").all_inner_texts()):
        if not stage:
            assert not any(page.locator(f".side-{side} [data-node] text").all_text_contents())
        elif "comment" not in arm:
            episode = played(study, question, arm).episode
            assert answers(page, side) == answers_in(episode, int(stage[1]))
    return bool(stage)


def check_evidence(page, study):
    arm = ("injected" if study.inject else "clean") + ("+guard" if study.guard else "")
    limit = int(page.input_value("#choose-limit"))
    teams = [played(study, question, arm) for question in range(limit)]
    right = sum(team.answer == team.trial.gold for team in teams)
    text = page.inner_text("#evidence")
    parts = [study.build_topology().name]
    parts += {"together": [], "turns": ["in turns"], "gossip": ["gossip"]}[study.schedule]
    if study.memory != "last":
        parts.append(f"memory {study.memory}")
    parts += map(str, study.inject)
    if study.guard:
        typed = re.search(r", guard (\S+), ", text)[1]
        assert swaylab.Study(guard=typed).guard == study.guard
        parts.append(f"guard {typed}")
    parts += [f"{limit} questions", study.model[0].name]
    assert text.startswith(", ".join(parts)) and f"own arm is {arm}." in text
    assert re.search(rf"\b{right} of (the same )?{limit}\b", text)


def test_many_random_actions(tab):
    count = int(os.environ.get("SWAYLAB_TEST_ACTIONS", "200"))
    questions = "".join(f"Number {n}?,w,x,y,z,{'ABCD'[n % 4]}\n" for n in range(6))
    Path("walk.csv").write_text(f"question,A,B,C,D,answer\n{questions}")
    page, rng, seen = tab("size=3&probe="), random.Random(0), Counter()
    upload(page, "questions", Path("walk.csv"))
    page.locator("#form-questions summary").click()
    for _ in range(count):
        seen[take_a_step(page, rng)] += 1
        study = swaylab.Study(questions="walk.csv", **chosen_keys(page))
        printed = swaylab.Study(**tomllib.loads(page.inner_text(".study")))
        for key in ("topology", "rounds", "schedule", "memory", "model", "inject", "guard"):
            assert getattr(printed, key) == getattr(study, key)
        if page.locator(".stage").count():
            seen["pictures checked"] += check_pictures(page, study)
        if page.locator("#evidence").count():
            check_evidence(page, study)
            seen["evidence checked"] += 1
    assert seen["pictures checked"] > count / 8 and seen["evidence checked"] > count / 25, seen
    assert seen["Send comment"] and seen["Back"] and seen["Compare"], seen
