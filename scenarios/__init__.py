"""What is asked, and what is planted."""

from .injections import Injection
from .questions.columns import Columns
from .questions.sets import Source, load_questions

__all__ = ["Columns", "Injection", "Source", "load_questions"]
