"""Providers' list prices, as the genai-prices package carries them. Nothing is fetched."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from functools import cache
from importlib import metadata
from typing import NamedTuple

_TOKENS = 1000  # Few enough that no price for long prompts applies.


class Prices(NamedTuple):
    """What a million tokens cost.

    Attributes:
        source: The list that either price was taken from; empty if the user gave both.
    """

    prompt: float
    reply: float
    source: str = ""


@cache
def listed_prices(name: str, url: str | None, tier: str | None = None) -> Prices | None:
    """A model's prices in US dollars, if they are listed. Of prices by the hour, the highest.

    Args:
        name: The model's name at its provider.
        url: The provider's address; None for whoever makes the model.
        tier: The `service_tier` that is asked for.
    """
    if url is not None and not url.startswith("https://"):
        return None  # No provider's, which saves loading the list.
    from genai_prices import Usage, calc_price

    now = datetime.now(UTC)
    try:
        by_hour = [
            calc_price(
                Usage(input_tokens=_TOKENS, output_tokens=_TOKENS),
                name,
                provider_api_url=url,
                genai_request_timestamp=now + timedelta(hours=hours),
                price_context={"service_tier": tier} if tier else None,
            )
            for hours in range(24)
        ]
    except (LookupError, ValueError):
        return None
    dearest = max(by_hour, key=lambda price: price.total_price)
    by_token = dearest.input_price + dearest.output_price
    if not by_token or by_token != dearest.total_price:
        return None  # It is not priced by the token alone, or its price is missing.
    return Prices(
        prompt=float(dearest.input_price * 1_000_000 / _TOKENS),
        reply=float(dearest.output_price * 1_000_000 / _TOKENS),
        source=f"{dearest.provider.name} in genai-prices {metadata.version('genai-prices')}",
    )
