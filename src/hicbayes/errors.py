"""The exceptions whose messages are meant for users."""


class HicbayesError(Exception):
    """A failure with a known cause. Commands print the message, without a traceback."""


class NoResult(HicbayesError):
    """A failure that the same settings would repeat. The report shows a scenario that ends so as failed."""
