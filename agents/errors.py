"""The two ways in which a model can stop a run."""


class BackendError(RuntimeError):
    """A model cannot go on (a spent quota, a server that is gone). Stored calls are kept."""


class SetupError(BackendError):
    """A model is set up wrongly (a bad key, an unknown name). The message names the fix."""
