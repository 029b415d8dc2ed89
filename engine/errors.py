"""The one family of exceptions. Each message names the cause and the fix."""


class QRewriteError(Exception):
    """A problem with the user's model, data, rules or request."""


class ModelError(QRewriteError):
    """The model cannot be read, run or written."""


class DataError(QRewriteError):
    """The samples or statistics cannot be read, or do not fit the model."""


class RuleError(QRewriteError):
    """A rule file is wrong."""


class RequestError(QRewriteError):
    """The inputs are sound, but what was asked of them is impossible."""
