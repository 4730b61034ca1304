"""What is asked, and what is planted."""

from .injections import Injection
from .questions import Source, load_questions

__all__ = ["Injection", "Source", "load_questions"]
