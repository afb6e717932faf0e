"""The time of each event of a batch."""

import numpy as np

from hicbayes.physics.hydro.scheme import Step


def plan_steps(tau: np.ndarray, lag: np.ndarray, dx: np.ndarray, courant: float, steps: int) -> Step:
    """With fields [stage of Heun's method, step, event], for events that have reached `tau` by a step of `lag`."""
    times, lags = [tau], [lag]
    for _ in range(steps):  # early on, the longitudinal expansion sets the pace
        lags.append(courant * np.minimum(dx, 0.25 * times[-1]))
        times.append(times[-1] + lags[-1])
    tau, lag = np.array(times), np.array(lags)
    first = Step(tau[:-1], lag[:-1], lag[1:], dx, tau[1:], 0.0)
    second = first._replace(tau=tau[1:], lag=lag[1:], mix=0.5)
    plan = np.empty((len(Step._fields), 2, steps, len(dx)))
    for field, of_first, of_second in zip(plan, first, second, strict=True):
        field[0], field[1] = of_first, of_second
    return Step(*plan)
