"""A picture of one event as it evolves."""

import numpy as np

from hicbayes.fields import fields_dataset
from hicbayes.kernels.device import CPU
from hicbayes.physics.collision import Event, Matter, ekrt_events, run_batch
from hicbayes.physics.parameters import Parameters
from hicbayes.physics.sampling import stratified_collisions
from hicbayes.report.results import Results
from hicbayes.report.style import Plot, canvas
from hicbayes.tables import load_hadrons

HALF_WIDTH = 12  # fm
_TIMES_AFTER_START = np.array([0.3, 1.8, 3.8, 6.8, 10.8])  # fm


def one_event(results: Results) -> Plot:
    campaign, system = results.campaign, results.campaign.system(results.campaign.systems[-1])
    model = campaign.model.model_copy(update={"dx": 0.2})
    matter = Matter(Parameters.from_vector(results.median), model, load_hadrons(model.hadrons), CPU)
    collision = stratified_collisions(system, 10, [campaign.seed]).take(slice(1, 2))
    profile = next(ekrt_events(system, collision.nucleons, matter)).energy_density
    room = np.maximum(int(2 * HALF_WIDTH / model.dx) + 2 - np.array(profile.shape), 0) // 2
    times = list(model.tau_0 + _TIMES_AFTER_START)
    (outcome,) = run_batch([Event(matter, np.pad(profile, room[:, None]))], times)
    fields = fields_dataset(outcome.snapshots, times, matter)

    figure, mev = canvas(11, 2.7), 1000 * fields.temperature
    grid = figure.subplots(1, len(times), sharex=True, sharey=True)
    for axes, tau, picture in zip(grid, times, mev, strict=True):
        image = axes.pcolormesh(
            fields.x, fields.y, picture, cmap="inferno", vmin=40, vmax=mev.max(), norm="log", rasterized=True
        )
        if picture.max() > 1000 * matter.parameters.t_chem:
            axes.contour(fields.x, fields.y, picture, [1000 * matter.parameters.t_chem], colors="white", linewidths=0.7)
        limits = (-HALF_WIDTH, HALF_WIDTH)
        axes.set(title=rf"$\tau$ = {tau:.1f} fm", xlabel="$x$ [fm]", xlim=limits, ylim=limits, aspect=1)
    grid[0].set_ylabel("$y$ [fm]")
    figure.colorbar(
        image, ax=grid, label="$T$ [MeV]", ticks=[50, 100, 200, 400], format="%d", shrink=0.8
    ).minorticks_off()
    caption = (
        f"The temperature in one {system.label} event with b = {collision.impact_parameter[0]:.1f} fm, at the "
        "posterior median. The white line is the chemical freeze-out."
    )
    return Plot("event", caption, figure, fields.temperature.to_dataframe().reset_index())
