#!/bin/sh
# Fetch the browser, the model server and the agent frameworks that some tests drive. Tests skip what
# cannot be had.
python=$1

if ! command -v chromium >/dev/null && ! command -v chromium-browser >/dev/null; then
    if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        (apt-get update -qq && apt-get install -y -qq chromium) >/dev/null
    fi
    command -v chromium >/dev/null || "$python" -m playwright install chromium || true
fi

if ! command -v ollama >/dev/null && [ ! -x .tools/ollama/bin/ollama ]; then
    for manager in micromamba mamba conda; do
        if command -v $manager >/dev/null; then
            $manager create -q -y -p "$PWD/.tools/ollama" -c conda-forge 'ollama=*=cpu*' && break
        fi
    done
fi

# The example pipelines get an environment of their own, which has nothing of swaylab in it.
frameworks=.tools/frameworks
wanted=examples/pipelines/requirements.txt
with_uv() {
    [ -x .venv/bin/uv ] &&
        .venv/bin/uv pip install --quiet --python $frameworks/bin/python --requirement $wanted
}
with_pip() {
    $frameworks/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
        --requirement $wanted
}
if ! cmp -s $wanted $frameworks/requirements.txt; then
    "$python" -m venv $frameworks && { with_uv || with_pip; } && cp $wanted $frameworks
fi
exit 0
