"""What agents say, how they are asked, and how their replies are read."""

from ..base.errors import BackendError, SetupError
from .calls import Backend, Reply, Request, Turn
from .models import Model
from .prompts import Prompts
from .reading import read_answer
from .records import Message, Question, Stance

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
    "read_answer",
]
