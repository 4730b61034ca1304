"""What is asked, and what is planted."""

from .injections import Injection
from .questions.sets import Source, load_questions

__all__ = ["Injection", "Source", "load_questions"]
