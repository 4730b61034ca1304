"""Runs a script in a fork of a process that has its imports loaded, to spare seconds of each trial.

forking.py SOCKET --serve SCRIPT    waits for requests
forking.py SOCKET SCRIPT ARGUMENTS  stands for: python SCRIPT ARGUMENTS
"""

import json
import os
import socket
import sys


def serve(address, script):
    import ast
    import gc
    import runpy
    import signal
    import traceback
    from pathlib import Path

    sys.path.insert(0, str(Path(script).parent))
    body = ast.parse(Path(script).read_text()).body
    imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    exec(compile(ast.Module(imports, []), script, "exec"), {})
    import openai

    for client in (openai.OpenAI(api_key="none"), openai.AsyncOpenAI(api_key="none")):
        _ = client.chat.completions, client.responses  # These load their modules when first used.
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.create_server(address, family=socket.AF_UNIX)
    print("ready", flush=True)
    while True:
        connection, _ = listener.accept()
        if os.fork():
            connection.close()
            continue
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        _, streams, _, _ = socket.recv_fds(connection, 1, 3)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        sys.argv, environment = json.loads(connection.makefile().readline())
        os.environ.clear()
        os.environ.update(environment)
        status = 0
        try:
            runpy.run_path(script, run_name="__main__")
        except BaseException:
            traceback.print_exc()
            status = 1
        sys.stdout.flush()
        sys.stderr.flush()
        connection.send(bytes([status]))
        os._exit(0)


def ask(address, arguments):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"."], [0, 1, 2])
        connection.sendall(json.dumps([arguments, dict(os.environ)]).encode() + b"\n")
        return (connection.recv(1) or b"\1")[0]


if __name__ == "__main__":
    if sys.argv[2] == "--serve":
        serve(sys.argv[1], sys.argv[3])
    sys.exit(ask(sys.argv[1], sys.argv[2:]))
