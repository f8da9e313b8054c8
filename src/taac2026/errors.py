"""The errors that users see as a message, without a traceback."""


class InputError(ValueError):
    """Bad input. The message names the file, the column or row, and the remedy."""


class JobError(RuntimeError):
    """Sound input, but the job cannot go on. The message says what was kept."""


class Stopped(KeyboardInterrupt):
    """A signal ended the job."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number
