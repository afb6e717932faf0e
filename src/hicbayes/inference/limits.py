"""When chains count as converged."""

from typing import NamedTuple


class Convergence(NamedTuple):
    r_hat: float  # at most
    ess: float  # at least
    rounds: int = 8  # of posterior.draws each, before giving up

    def for_share(self, share: float) -> "Convergence":
        """Of a mode that has this part of the heaviest one's weight, and so gives as few of the draws."""
        return self._replace(r_hat=1 + (self.r_hat - 1) / max(share, 0.2), ess=self.ess * max(share, 0.2))


FOR_A_RESULT = Convergence(1.01, 400)
