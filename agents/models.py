"""Naming a model: where it runs, what it costs, and when its stored replies can be reused."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import Field, field_serializer, model_validator

from ..base.functions import function_name, function_stamp
from ..base.hashing import folder_stamp
from ..base.settings import Settings
from .behaviours import parse_law
from .credentials import MASK, address_has_key, masked
from .prices import Prices, listed_prices

DEFAULT_MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT_EMBEDDER = "local/Xenova/all-MiniLM-L6-v2"
OPENAI_URL = "https://api.openai.com/v1"
# The names under which servers take a limit on the reply, and a number of replies.
_LIMITS = (
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "n_predict",
)
_COUNTS = ("n", "best_of")

# Where a model runs: the part of its name before the first slash.
Kind = Literal[
    "local",  # Inside this process.
    "openai",  # Behind an OpenAI-compatible server.
    "synthetic",  # Nowhere: it follows a known law.
    "python",  # In a user's function or `Backend`.
]


class Model(Settings):
    """A model that can take a seat. In a study, a name or a Python function is short for one.

    Attributes:
        name: ``local/<hub id or folder>``, ``openai/<name>``, ``synthetic/<law>``, or
            ``python/<name>`` with a `function`. A function's name may end in a version, as in
            ``python/mine-v2``. Without one, its stored replies are reused only from a folder that
            you name, because swaylab cannot see every change to what a function does.
        base_url: The server's address, usually ending in ``/v1``. The default is
            ``$OPENAI_BASE_URL``, or else OpenAI's.
        key_env: The environment variable that holds the server's key. ``OPENAI_API_KEY`` is the
            default for OpenAI's own address only.
        same_as: An earlier `base_url` of the same server, whose stored calls then still count.
        precision: Of a ``local/`` model's weights: ``int8`` or ``float32``.
        threads: For a ``local/`` model; 0 uses every core, up to 16.
        max_tokens: The longest reply: by default 1,024 tokens from a server. From a ``local/``
            model it is 24 to 400, depending on the form, as docs/models.md lists.
        extra: Further fields for each request to a server, such as ``reasoning_effort``. A key
            among them is never stored, and may be given as ``$VARIABLE``.
        headers: Further HTTP headers, in whose values ``$VARIABLE`` is filled in. Only their names
            are stored.
        price_in: The price of a million prompt tokens; by default the provider's listed one, in
            US dollars.
        price_out: The price of a million reply tokens.
        requests_per_minute: The most requests to send to the server in a minute.
        tokens_per_minute: The most tokens to ask of the server in a minute.
        timeout: Seconds to wait for a reply, from when its request has been sent.
        retries: How often to try again when the server is busy or cannot be reached.
        function: A `Backend`, or a Python function that takes a `Turn` and returns the reply's
            text or a weight for each letter.

    Raises:
        InputError: If a key is unknown or its value cannot be used.

    Example:
        >>> model = swaylab.Model(name="openai/llama3.2", base_url="http://localhost:11434/v1")
        >>> model.kind, model.path
        ('openai', 'llama3.2')
    """

    name: str
    base_url: str | None = None
    key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$")
    same_as: str | None = None
    precision: Literal["int8", "float32"] = "int8"
    threads: int = Field(default=0, ge=0, le=1024)
    max_tokens: int | None = Field(default=None, ge=1, le=10**6)
    extra: dict[str, Any] = Field(default_factory=dict)
    headers: dict[str, str] = Field(default_factory=dict)
    price_in: float | None = Field(default=None, ge=0)
    price_out: float | None = Field(default=None, ge=0)
    requests_per_minute: float | None = Field(default=None, gt=0)
    tokens_per_minute: float | None = Field(default=None, gt=0)
    timeout: float = Field(default=600, gt=0)
    retries: int = Field(default=8, ge=0, le=100)
    function: Any = None

    @classmethod
    def expand(cls, short: Any) -> Any:
        """Turn the short form into keys.

        Args:
            short: A model's name, a function or a `Backend`.

        Returns:
            The keys that it stands for. Anything else is returned as it is.

        Example:
            >>> swaylab.Model.expand("synthetic/fj")
            {'name': 'synthetic/fj'}
        """
        if isinstance(short, str):
            return {"name": short}
        if _can_answer(short):
            return {"name": f"python/{function_name(short)}", "function": short}
        return short

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind not in get_args(Kind) or not self.path:
            raise ValueError(
                f"'{self.name}' is no model. Write local/<hub id or folder>, openai/<name> "
                "(any compatible server, with --base-url), synthetic/<law>, or for a function "
                "python/<name>"
            )
        if (self.kind == "python") != (self.function is not None):
            raise ValueError("a model named python/<name> is a function, passed from Python")
        if self.function is not None and not _can_answer(self.function):
            raise ValueError("function must be a Python function or a Backend")
        if self.kind == "synthetic":
            parse_law(self.path)
        if self.kind != "openai" and (self.base_url or self.key_env or self.extra):
            raise ValueError(f"base_url, key_env and extra are for openai/ models: {self.name}")
        if self.kind != "openai" and self.headers:
            raise ValueError(f"headers are for openai/ models: {self.name}")
        if not all(re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.A) for name in self.headers):
            raise ValueError("a header's name must be one word, such as X-Title")
        if self.kind == "openai":
            _check_address(self.url)
            if self.same_as:
                _check_address(self.same_as)
        return self

    @field_serializer("function")
    def _name_function(self, function: Callable[..., Any] | None) -> str | None:
        return None if function is None else function_name(function)

    @field_serializer("extra", when_used="json")
    def _without_keys(self, extra: dict[str, Any]) -> Any:
        return masked(extra)

    @field_serializer("headers", when_used="json")
    def _without_values(self, headers: dict[str, str]) -> dict[str, str]:
        return dict.fromkeys(headers, MASK)

    @field_serializer("key_env", when_used="json")
    def _unless_pasted(self, name: str | None) -> str | None:
        """A name that no variable has may be the key itself."""
        return name if name is None or name in os.environ else MASK

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        for name, value in super().__repr_args__():
            yield name, masked(value) if name in ("extra", "headers") else value

    @property
    def kind(self) -> Kind:
        """Where it runs: ``local``, ``openai``, ``synthetic`` or ``python``."""
        return self.name.partition("/")[0]  # type: ignore[return-value]  # `_check` ensures it.

    @property
    def path(self) -> str:
        """The name without its kind."""
        return self.name.partition("/")[2]

    @property
    def url(self) -> str:
        """The server's address."""
        return (self.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).rstrip("/")

    @property
    def at_openai(self) -> bool:
        """Whether the server is OpenAI's own."""
        return urlsplit(self.url)[:2] == ("https", "api.openai.com")

    @property
    def key_variable(self) -> str | None:
        """The environment variable that holds the server's key, if it has one."""
        return self.key_env or ("OPENAI_API_KEY" if self.at_openai else None)

    @property
    def structured(self) -> bool:
        """Whether the model reads the structure of a turn and not only its prompt."""
        return self.kind in ("synthetic", "python")

    @property
    def version(self) -> str | None:
        """The version that a function was given at the end of its name: ``python/mine-v2``."""
        if self.kind != "python" or self.path == function_name(self.function):
            return None
        found = re.search(r"(?<![A-Za-z0-9])v[0-9][0-9.]*$", self.path)
        return found[0] if found else None

    @property
    def unversioned(self) -> bool:
        """Whether it is a function that may have changed since its calls were stored."""
        return self.kind == "python" and self.version is None

    def reply_limit(self, answer_first: bool) -> int:
        """The most tokens in one reply.

        Args:
            answer_first: Whether the reply gives its answer before its reasoning.

        Returns:
            `max_tokens` or its default; 0 for a synthetic agent or a function that sets none.

        Example:
            >>> swaylab.Model(name="openai/gpt-4o-mini").reply_limit(answer_first=True)
            1024
        """
        defaults = {"local": 24 if answer_first else 128, "openai": 1024}
        return self.max_tokens or defaults.get(self.kind, 0)

    @cached_property
    def limit_in_extra(self) -> int | None:
        """The limit on a reply that `extra` sets, if it does; 0 if it lifts the limit."""
        limits = [self.extra[name] for name in _LIMITS if name in self.extra]
        if not all(isinstance(limit, int | float) and limit >= 1 for limit in limits):
            return 0
        return int(min(max(limits), 10**9)) if limits else None

    def longest_reply(self, limit: int) -> int:
        """The most reply tokens that one request allows, once `extra` has had its say.

        Args:
            limit: The request's own `max_tokens`.

        Returns:
            The limit that the server gets, times the number of replies that it is asked for.

        Example:
            >>> extra = {"max_completion_tokens": 25_000}
            >>> swaylab.Model(name="openai/gpt-5", extra=extra).longest_reply(1024)
            25000
        """
        if not self.extra or not limit:
            return limit
        counts = [self.extra[name] for name in _COUNTS if isinstance(self.extra.get(name), int)]
        return (self.limit_in_extra or limit) * int(max([1, *counts]))

    @cached_property
    def identity(self) -> str:
        """Equal for two models only if one's stored calls can stand for the other's."""
        if self.kind == "openai":
            return self._at_its_server(masked(self.extra))
        if self.kind == "local":
            folder = Path(self.path).expanduser()
            stamp = folder_stamp(folder) if folder.is_dir() else ""
            name = f"local/{folder.resolve().name}@{stamp}" if stamp else self.name
            return f"{name} {self.precision}"
        if self.kind == "python":
            return f"{self.name}@{function_stamp(self.function)}"
        return self.name

    @cached_property
    def keyed_as(self) -> str:
        """What stands for `identity` in a request's key, if `extra` holds a key; else empty."""
        # Calls that release 1 stored are found under a hash of the identity with its keys in.
        return self._at_its_server(self.extra) if masked(self.extra) != self.extra else ""

    def _at_its_server(self, extra: dict[str, Any]) -> str:
        fields = f" {sorted(extra.items())}" if extra else ""
        return f"{self.name} at {(self.same_as or self.url).rstrip('/')}{fields}"

    @cached_property
    def prices(self) -> Prices | None:
        """The prices that were given, or else those listed for the model at its provider."""
        if self.price_in is not None and self.price_out is not None:
            return Prices(self.price_in, self.price_out)
        if self.kind != "openai":
            return None
        tier = self.extra.get("service_tier")
        listed = listed_prices(self.path, self.url, tier if isinstance(tier, str) else None)
        if listed and self.price_in is not None:
            return listed._replace(prompt=self.price_in)
        if listed and self.price_out is not None:
            return listed._replace(reply=self.price_out)
        return listed

    def cost(self, prompt_tokens: float, reply_tokens: float) -> float | None:
        """The price of some tokens.

        Args:
            prompt_tokens: How many the model read.
            reply_tokens: How many it wrote.

        Returns:
            The price. Without `prices`, None for a server and 0 for other models.

        Example:
            >>> swaylab.Model(name="openai/mine", price_in=1, price_out=4).cost(500_000, 250_000)
            1.5
        """
        if self.prices is None:
            return None if self.kind == "openai" else 0.0
        return (prompt_tokens * self.prices.prompt + reply_tokens * self.prices.reply) / 1e6


def _can_answer(given: object) -> bool:
    """Whether something is a function or a `Backend`."""
    return callable(given) or hasattr(given, "answer")


def _check_address(address: str) -> None:
    """Refuse a server's address without repeating it, since it may hold a key."""
    malformed = "base_url must look like http://localhost:11434/v1"
    try:
        url = urlsplit(address)
        port = url.port
    except ValueError:
        raise ValueError(malformed) from None
    if address_has_key(address):
        raise ValueError(
            "base_url must hold no key, and no query but api-version. Name a variable in key_env"
        )
    if url.scheme not in ("http", "https") or not url.hostname or port == 0:
        raise ValueError(malformed)
