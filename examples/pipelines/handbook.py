"""The tool that the three example pipelines share. The shop and its handbook are model-written."""

import json
import re
from pathlib import Path

PAGES = json.loads(Path(__file__).with_name("handbook.json").read_text())


def stems(text):
    return {word[:4] for word in re.findall(r"[a-z]{4,}", text.lower())}


def search_handbook(query: str) -> str:
    """Look up a topic in the shop's handbook."""
    asked = stems(query)

    def score(topic):
        return 3 * len(asked & stems(topic)) + len(asked & stems(PAGES[topic]))

    best = max(PAGES, key=score)
    return PAGES[best] if score(best) else "Nothing was found."
