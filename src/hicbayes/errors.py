"""The one exception whose message is meant for users."""


class HicbayesError(Exception):
    """A failure with a known cause. Commands print the message, without a traceback."""
