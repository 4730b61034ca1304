"""What agents say, how they are asked, and how their replies are read."""

from ..base.errors import BackendError, SetupError
from .models import Model
from .prompts import Prompts
from .reading.numbers import read_number
from .reading.options import read_answer
from .reading.phrases import gives_answer
from .records import Message, Question, Stance
from .requests import Backend, Reply, Request, Turn

__all__ = [
    "Backend",
    "BackendError",
    "Message",
    "Model",
    "Prompts",
    "Question",
    "Reply",
    "Request",
    "SetupError",
    "Stance",
    "Turn",
    "gives_answer",
    "read_answer",
    "read_number",
]
