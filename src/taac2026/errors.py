"""The errors that users see as a message, without a traceback."""


class InputError(ValueError):
    """Bad input. The message names the file, the column or row, and the remedy."""


class JobError(RuntimeError):
    """Sound input, but the job cannot go on. The message says what was kept."""
