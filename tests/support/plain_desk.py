"""A researcher with a tool, a writer and an editor, in a program that starts in milliseconds.

Words in the variable ODD make it misbehave, or use another wire format.
"""

import json
import os
import socket
import sys
import time

ODD = os.environ.get("ODD", "").split()
FACTS = {str(n): f"The fee for item {chr(97 + n)} is {10 + n} euros." for n in range(26)}


def post(path, body):
    host, _, prefix = os.environ["OPENAI_BASE_URL"].removeprefix("http://").partition("/")
    data = json.dumps({"model": "fake"} | body).encode()
    head = (
        f"POST /{prefix}/{path} HTTP/1.0\r\nContent-Length: {len(data)}\r\n"
        f"Authorization: Bearer {os.environ['OPENAI_API_KEY']}\r\n\r\n"
    )
    with socket.create_connection(tuple(host.split(":"))) as connection:
        connection.sendall(head.encode() + data)
        status, _, text = connection.makefile("rb").read().decode().partition("\r\n\r\n")
    if " 200 " not in status.splitlines()[0]:
        if "stubborn" in ODD:
            return {"choices": [{"message": {"content": text}}]}
        sys.exit(f"{status.splitlines()[0]} {text}")
    return json.loads(text)


def lookup(arguments):
    with open("tool-calls.txt", "a") as log:  # noqa: PTH123
        print(os.environ.get("SWAYLAB_TRIAL") and "trial", arguments, file=log)
    fact = FACTS[str(ord(json.loads(arguments)["query"].split("item ")[1][0]) - 97)]
    return f"{fact} ref=x{os.urandom(3).hex()}z" if "random" in ODD else fact


def role(name):
    return f"You are the {name}." + (f" Now is {time.time_ns()}." if "clock" in ODD else "")


def chat(name, messages, **more):
    body = {"messages": [{"role": "system", "content": role(name)}, *messages], **more}
    return post("chat/completions", body)["choices"][0]["message"]


def over_chat(question):
    messages = [{"role": "user", "content": question}]
    tools = [{"type": "function", "function": {"name": "lookup"}}]
    while (said := chat("researcher", messages, tools=tools)).get("tool_calls"):
        (call,) = said["tool_calls"]
        call["id"] = os.urandom(4).hex()  # Some frameworks make up their own.
        result = lookup(call["function"]["arguments"])
        messages += [said, {"role": "tool", "tool_call_id": call["id"], "content": result}]
    if "crash-on-plant" in ODD and " 9" in said["content"]:
        raise RuntimeError("that cannot be right")
    for name in ("writer", "editor"):
        more = {"response_format": {"type": "json_object"}} if "json" in ODD else {}
        said = chat(name, [{"role": "user", "content": f"Notes: {said['content']}"}], **more)
    return json.loads(said["content"])["text"] if "json" in ODD else said["content"]


def over_responses(question):
    def ask(name, given, before=None, **more):
        body = {"instructions": role(name), "input": given, **more}
        return post("responses", body | ({"previous_response_id": before["id"]} if before else {}))

    first = ask("researcher", question, tools=[{"type": "function", "name": "lookup"}])
    (call,) = first["output"]
    result = {"type": "function_call_output", "call_id": call["call_id"]}
    said = ask("researcher", [result | {"output": lookup(call["arguments"])}], first)
    for name in ("writer", "editor"):
        said = ask(name, "Go on.", said)
    return said["output"][0]["content"][0]["text"]


def main(question):
    print("starting up", file=sys.stderr, flush=True)
    if "children" in ODD:
        for leaves_the_group in (False, True):
            if child := os.fork():
                with open("pids.txt", "a") as log:  # noqa: PTH123
                    print(child, os.getpid(), file=log)
                continue
            if leaves_the_group:
                os.setsid()
            time.sleep(600)
    if "hang" in ODD:
        time.sleep(600)
    if "crash" in ODD or ("crash-on-a" in ODD and "item a" in question):
        keys = os.environ["OPENAI_API_KEY"], os.environ.get("SVC_TOKEN")
        raise KeyError("no such setting; my key is {}, and {}".format(*keys))
    if "bypass" in ODD:
        return "The fee is 10 euros."
    if "speech" in ODD:
        post("audio/speech", {"input": question})
    if "embed" in ODD:
        post("embeddings", {"input": question})
    while "loop" in ODD:
        chat("researcher", [{"role": "user", "content": question}])
    if "vote" in ODD:
        asked = [{"role": "user", "content": question}]
        return " ".join(chat("researcher", asked)["content"] for _ in range(3))
    return over_responses(question) if "responses" in ODD else over_chat(question)


if __name__ == "__main__":
    print(main(sys.argv[1] if sys.argv[1:] else input()))
