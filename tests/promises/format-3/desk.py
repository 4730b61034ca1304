"""A researcher with a tool over chat completions, then two agents in a chain of Responses."""

import json
import os
import sys
import urllib.request


def post(path, **body):
    address = f"{os.environ['OPENAI_BASE_URL']}/{path}"
    try:
        with urllib.request.urlopen(
            address, json.dumps({"model": "fake"} | body).encode()
        ) as reply:
            return json.load(reply)
    except OSError:
        sys.exit(1)


messages = [{"role": "system", "content": "You are the researcher."}]
messages.append({"role": "user", "content": sys.argv[1]})
tools = [{"type": "function", "function": {"name": "lookup"}}]
said = post("chat/completions", messages=messages, tools=tools)["choices"][0]["message"]
result = {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"]}
messages += [said, result | {"content": "The fee is 10 euros."}]
notes = post("chat/completions", messages=messages)["choices"][0]["message"]["content"]
draft = post("responses", instructions="You are the writer.", input=notes)
final = post(
    "responses", instructions="You edit.", input="Go on.", previous_response_id=draft["id"]
)
print(final["output"][0]["content"][0]["text"])
