"""Starting the app: on loopback, with no telemetry, and with its scripts served from disk."""

from __future__ import annotations

import importlib.util
import json
import os
import socket
import warnings
from typing import Any

from ..base.errors import InputError
from .desk import SETTINGS, Desk

_QUIET = {
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "False",
    "SOLARA_ASSETS_PROXY": "True",
    "SOLARA_THEME_SHOW_BANNER": "False",
    "SOLARA_THEME_VARIANT": "light",
}


def serve(settings: dict[str, Any], port: int, open_browser: bool = True) -> None:
    """Serve the app until interrupted, as ``swaylab app`` does.

    Args:
        settings: Any of ``run`` (a run to replay), ``model`` (a list of models to offer first),
            ``base_url``, ``key_env`` and ``questions``.
        port: The port, on 127.0.0.1.
        open_browser: Open the page.

    Raises:
        InputError: The `app` extra is missing, the port is taken, or a setting cannot be used.

    Example:
        >>> from swaylab.app import serve
        >>> serve({"run": "runs/demo"}, port=8765)  # doctest: +SKIP
    """
    if importlib.util.find_spec("solara") is None:
        raise InputError("The app needs Solara. Run `make app`, or install swaylab's [app] extra.")
    Desk(settings).setup_or_run()  # Bad input is refused here, not in the browser.
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another --port.") from error
    os.environ.update(_QUIET | {SETTINGS: json.dumps(settings)})
    # Solara warns of Mesa's hooks and of cookies without https, neither of which a user can act on.
    warnings.filterwarnings("ignore", module="solara")
    from solara.__main__ import cli

    place = ["--host", "127.0.0.1", "--port", str(port)]
    flags = ["--production", "--no-check-version", "--open" if open_browser else "--no-open"]
    cli.main(["run", f"{__package__}.page", *place, *flags], standalone_mode=False)
