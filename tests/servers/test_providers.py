"""Model-written mocks of what providers do. Each file in cases/ gives its source and right result.

A rule answers with its status, headers and body, or with the usual reply and a patch, when all of
its `when` holds.
"""

import json
import re
import sqlite3
import time
from pathlib import Path, PureWindowsPath

import pytest
from aiohttp import web
from fake_server import is_check, usual

import swaylab
from swaylab.agents import SetupError
from swaylab.agents.backends.embedded.template import ChatTemplate
from swaylab.sim.calls.database import file_address

CASES = Path(__file__).with_name("cases")
MINUTE = 1.5  # Seconds that stand for a minute.


def load(name):
    return json.loads((CASES / f"{name}.json").read_text("utf-8"))


class Provider:
    """Plays a case's rules, and bills each request when it arrives."""

    def __init__(self, name, server, cli):
        self.case, self.server, self._cli = load(name), server, cli
        self.command, self.billed, self.arrivals = 0, [], []
        self._planned = {}
        server.delay, server.behave = self._arrive, lambda body: self._planned.pop(id(body))
        study = self.case["study"]
        Path("s.toml").write_text(re.sub(r"<<(.*?)\*(\d+)>>", lambda m: m[1] * int(m[2]), study))

    def _holds(self, when, body):
        number = len(self.server.bodies)
        first, last = when.get("nth", (0, number))
        recent = sum(time.monotonic() - moment < MINUTE for moment in self.arrivals)
        return (
            all(key in body for key in when.get("has", ()))
            and all(body.get(key, 0) > most for key, most in when.get("above", {}).items())
            and re.search(when.get("text", ""), json.dumps(body["messages"]))
            and first <= number <= last
            and number % when.get("every", 1) == 0
            and recent >= when.get("per_minute", 0)
            and when.get("command", self.command) == self.command
        )

    def _arrive(self, body):
        rule = next((r for r in self.case["rules"] if self._holds(r["when"], body)), {})
        reply = rule.get("body") or usual(body) | rule.get("patch", {})
        if rule.get("status", 200) == 200:
            self.arrivals.append(time.monotonic())
            usage = reply["usage"]
            written = usage.get("total_tokens", 0) - usage["prompt_tokens"]
            self.billed.append((usage["prompt_tokens"], max(written, usage["completion_tokens"])))
        else:
            text = json.dumps(reply).replace("59s", f"{MINUTE}s")
            reply = web.Response(text=text, status=rule["status"], headers=rule["headers"])
        self._planned[id(body)] = reply
        return rule.get("delay", 0)

    def go(self, status=0):
        self.command += 1
        url = self.server.url.replace("/v1", self.case.get("path", "/v1"))
        flags = ["s.toml --out run --base-url", url, *self.case.get("args", ())]
        return self._cli(self.case.get("verb", "run"), *flags, status=status).text

    def cost(self, price_in, price_out):
        return sum(read * price_in + written * price_out for read, written in self.billed) / 1e6

    @property
    def stances(self):
        return swaylab.open_run("run").stances.query("not scripted")

    @property
    def statuses(self):
        return set(self.stances.status)


@pytest.fixture
def provider(server, cli, monkeypatch):
    # Reports have tests of their own, and take most of a small run's time.
    monkeypatch.setattr(swaylab.Run, "report", lambda run: None)
    return lambda name: Provider(name, server, cli)


def stored(query):
    return sqlite3.connect("run/run.sqlite").execute(query).fetchall()


def test_every_case_has_a_test():
    source = Path(__file__).read_text()
    assert [file.stem for file in CASES.iterdir() if f'"{file.stem}"' not in source] == []


@pytest.mark.parametrize("name", ["anthropic-400-spend-limit", "litellm-400-budget"])
def test_a_spent_budget_stops_the_run_and_is_never_stored(provider, name):
    mock = provider(name)
    assert "the quota is spent" in mock.go(status=1)
    assert stored("SELECT DISTINCT status FROM calls") == [("ok",)]
    mock.go()
    assert mock.statuses == {"ok"} and len(mock.billed) == len(stored("SELECT 1 FROM calls"))


@pytest.mark.parametrize(
    ("name", "read", "note"),
    [
        ("anthropic-ignored-settings", "answer", "returns no log-probabilities"),
        ("deepseek-9999", "answer", "none but the answer's own"),
        ("dask-unnamed-refusal", "answer", "refuses logprobs"),
        ("gemini-unknown-fields", "answer", "refuses seed"),
        ("openai-403-logprobs", "answer", "refuses logprobs"),
        ("top-logprobs-other-limit", "logprobs", "allows only 10 top_logprobs"),
    ],
)
def test_what_a_server_lacks_is_found_by_the_check_and_said(provider, name, read, note):
    mock = provider(name)
    assert note in mock.go()
    assert (mock.statuses, set(mock.stances.read)) == ({"ok"}, {read})
    assert all(is_check(body) for body in mock.server.bodies if body not in mock.server.answered)


def test_an_api_version_goes_with_every_request(provider):
    mock = provider("azure-api-version")
    mock.go()
    assert set(mock.server.paths) == {
        "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    }


def test_a_limit_a_filter_and_a_wait_together(provider):
    mock = provider("azure-v1")
    assert "allows only 5 top_logprobs" in mock.go()
    assert mock.statuses == {"ok"} and stored("SELECT 1 FROM calls WHERE status = 'refused'")


@pytest.mark.parametrize("name", ["deepseek-interrupted", "groq-498-flex"])
def test_a_reply_that_broke_off_or_found_no_capacity_is_asked_again(provider, name):
    mock = provider(name)
    mock.go()
    assert mock.statuses == {"ok"} and not mock.stances.reasoning.str.contains("tempting").any()


@pytest.mark.parametrize(
    ("name", "prices", "cap"),
    [
        ("extra-max-completion-tokens", (1.25, 10), 0.5),
        ("gemini-thinking-usage", (0.3, 2.5), 0.03),
    ],
)
def test_thinking_is_counted_and_capped(provider, name, prices, cap):
    mock = provider(name)
    printed = mock.go(status=1)
    assert cap / 2 < mock.cost(*prices) <= cap
    assert f"cost {mock.cost(*prices):.4g}." in printed


def test_tries_that_time_out_are_capped_and_printed_as_a_bound(provider):
    mock = provider("slow-reasoning-timeout")
    bound = float(re.search(r"at most .* tokens and a cost of ([\d.]+)\.", mock.go(status=1))[1])
    assert 0.1 < mock.cost(1.25, 10) <= bound <= 0.2


@pytest.mark.parametrize(
    ("name", "status", "exit"),
    [("false-prompt-cut", "ok", 0), ("ollama-half-window-cut", "prompt-cut", 1)],
)
def test_a_cut_prompt_is_told_from_a_whole_one(provider, name, status, exit):
    mock = provider(name)
    mock.go(status=exit)
    assert mock.statuses == {status}


def test_a_wait_in_the_body_is_honoured(provider):
    mock = provider("gemini-429-retrydelay")
    mock.go()
    assert mock.statuses == {"ok"} and len(mock.server.bodies) < 2 * len(mock.billed)


def test_one_model_behind_two_names_is_said_and_stored(provider):
    assert "answered by one model, gemma-3-1b-it" in provider("lmstudio-other-model").go()
    assert set(swaylab.open_run("run").served.served_by) == {"gemma-3-1b-it"}


def test_a_mix_of_providers_is_said_and_stored(provider):
    assert "extra.provider pins one" in provider("openrouter-mixed-providers").go()
    assert set(swaylab.open_run("run").served.provider) == {"", "Cheap fp4 host"}


def test_a_seed_goes_by_its_other_name_and_thinking_is_kept(provider):
    mock = provider("mistral-seed-thinking")
    mock.go()
    assert all("random_seed" in body for body in mock.server.answered)
    assert set(mock.stances.reasoning) == {"The correct answer is B because it fits."}
    thinking = stored("SELECT DISTINCT json_extract(reply, '$.thinking') FROM calls")
    assert thinking == [("Perhaps the answer is A.",)]


def test_moderation_refuses_one_question_and_names_it(provider):
    mock = provider("openrouter-403-moderation")
    printed = mock.go()
    (question,) = set(mock.stances.query("status == 'refused'").question)
    assert set(mock.stances.query("question != @question").status) == {"ok"}
    assert f"on 1 question: {question}" in printed and "requires moderation" in printed


def test_a_check_that_runs_out_of_tokens_stops_the_run(provider):
    mock = provider("reasoning-out-of-tokens")
    printed = mock.go(status=2)
    assert "max_tokens" in printed and "reasoning_effort" in printed and len(mock.billed) == 1


def test_thinking_that_never_closed_is_no_stance_also_after_resuming(provider):
    mock = provider("thinking-cut-no-open-tag")
    assert "--max-tokens" in mock.go(status=1)
    mock.go(status=1)
    assert stored("SELECT DISTINCT status FROM calls WHERE purpose = 'answer'") == [
        ("out-of-tokens",)
    ]
    assert not any("first glance" in prompt for prompt in mock.server.prompts)


def test_log_probabilities_in_parallel_lists(provider):
    mock = provider("together-logprobs")
    mock.go()
    assert set(mock.stances.read) == {"logprobs"}
    assert mock.stances.filter(like="p_").max(axis=1).to_numpy() == pytest.approx(0.711, abs=1e-3)


def test_a_passing_refusal_keeps_the_log_probabilities(provider):
    mock = provider("transient-400-drops-logprobs")
    assert "refuses" not in mock.go()
    assert set(mock.stances.read) == {"logprobs"} and mock.server.bodies[0] == mock.server.bodies[1]


def test_a_run_on_a_windows_share_has_an_address_that_sqlite_takes():
    address = file_address(PureWindowsPath(load("sqlite-unc-path")["trigger"]))
    assert address == "file:////fileserver/share/run"
    with pytest.raises(sqlite3.OperationalError, match="unable to open"):  # Not "invalid uri".
        sqlite3.connect(f"{address}?mode=ro", uri=True)


def template(source):
    Path("tokenizer_config.json").write_text(json.dumps({"chat_template": source}))
    return ChatTemplate(Path(), "mine")


def test_a_template_may_use_what_transformers_adds_to_jinja():
    features = "".join(load("template-jinja-features")["trigger"])
    source = features + "{%- generation -%} {{ d }} {%- endgeneration %} {{ messages[1].content }}"
    assert template(source).render("Be brief.", "Why?") == "2025 Why?"


def test_of_several_templates_the_default_is_used():
    entries = load("template-list")["trigger"]["chat_template"][::-1]
    named = [entry | {"template": entry["name"]} for entry in entries]
    assert template(named).render("", "") == "default"


def test_a_template_is_checked_before_the_weights_are_needed(run, monkeypatch):
    monkeypatch.setenv("SWAYLAB_CACHE", "cache")
    Path("m").mkdir()
    Path("m/config.json").write_text('{"architectures": ["LlamaForCausalLM"]}')
    Path("m/tokenizer.json").write_text("{}")
    Path("m/chat_template.jinja").write_text("{% unknown %}")
    with pytest.raises(SetupError, match=r"no chat template.*unknown"):
        run(model="local/m", limit=1)


def test_thinking_that_a_template_opens_is_closed():
    assert "<think>" in load("template-opens-think")["trigger"]
    assert template("Assistant: <think>\n\n").render("", "").endswith("<think>\n\n</think>\n\n")
