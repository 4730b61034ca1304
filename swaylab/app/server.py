"""Starting the app: on loopback, with no telemetry, and with its scripts served from disk."""

from __future__ import annotations

import importlib.util
import os
import socket
import warnings
import webbrowser
from contextlib import suppress
from typing import Any

from ..base.errors import InputError

_SOLARA = {
    "SOLARA_APP": f"{__package__}.view.page",
    "SOLARA_MODE": "production",
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "False",
    "SOLARA_ASSETS_PROXY": "True",
    "SOLARA_THEME_SHOW_BANNER": "False",
    "SOLARA_THEME_VARIANT": "light",
}


def serve(settings: dict[str, Any], port: int, open_browser: bool = True) -> None:
    """Serve the app until interrupted, as ``swaylab app`` does.

    Args:
        settings: Any of ``run`` (a run to replay), ``model`` (a list of models to offer first),
            and these keys of a study: ``questions``, ``answers``, ``columns``, ``skip_broken``,
            ``base_url``, ``key_env``, ``max_tokens``, ``reasoning_effort``, ``timeout``, ``form``,
            ``agent_class`` and ``team_class``.
        port: The port, on 127.0.0.1.
        open_browser: Open the page.

    Raises:
        InputError: The `app` extra is missing, the port is taken, or a setting cannot be used.

    Example:
        >>> from swaylab.app import serve
        >>> serve({"run": "runs/demo"}, port=8765)  # doctest: +SKIP
    """
    if not importlib.util.find_spec("solara"):
        raise InputError(
            "The app needs Solara. In a clone, run `make app` or `pip install '.[app]'`. "
            "Elsewhere, install swaylab again with its [app] extra, as in `pip install "
            "'FILE.whl[app]'`."
        )
    from .state import opening

    opening.configure(settings)  # Bad input is refused here, not in the browser.
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another --port.") from error
    os.environ.update(_SOLARA)  # Solara reads these as it is imported.
    # Solara warns of Mesa's hooks and of cookies without https, neither of which a user can act on.
    warnings.filterwarnings("ignore", module="solara")
    import uvicorn

    from .web import application

    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(f"The app is at {address}. Ctrl-C ends it.", flush=True)
    if open_browser:
        webbrowser.open(address)
    config = uvicorn.Config(application(), log_level="error", timeout_graceful_shutdown=1)
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
