"""A picture of one event as it evolves."""

import numpy as np

from hicbayes.events.fields import fields_dataset
from hicbayes.kernels.device import CPU
from hicbayes.physics.collision import Matter, run_batch
from hicbayes.physics.hadronic.lists import load_hadrons
from hicbayes.physics.prehydro.starting import events_of
from hicbayes.report.results import Results
from hicbayes.report.style import Plot, canvas

HALF_WIDTH = 12  # fm
_TIMES_AFTER_START = np.array([0.3, 1.8, 3.8, 6.8, 10.8])  # fm


def one_event(results: Results) -> Plot:
    campaign, system = results.campaign, results.campaign.system(results.campaign.systems[-1])
    model = campaign.model.model_copy(update={"dx": 0.2})
    point = campaign.point_in(system.name, campaign.space.at(results.median))
    matter = Matter(point, model, load_hadrons(model.hadrons), CPU)
    collision = matter.chain.collisions(system, point, 10, [campaign.seed]).take(slice(1, 2))
    event = next(events_of(collision, matter))
    room = (np.maximum(int(2 * HALF_WIDTH / model.dx) + 2 - np.array(event.energy_density.shape), 0) // 2)[
        :, None
    ].repeat(2, 1)
    motion = None if event.motion is None else np.pad(event.motion, [(0, 0), *room])
    times = list(event.start + _TIMES_AFTER_START)
    (outcome,) = run_batch([event._replace(energy_density=np.pad(event.energy_density, room), motion=motion)], times)
    line = 1000 * (matter.eos.t_chem or matter.model.t_freeze_out)
    fields = fields_dataset(outcome.snapshots, times, matter)

    figure, mev = canvas(11, 2.7), 1000 * fields.temperature
    grid = figure.subplots(1, len(times), sharex=True, sharey=True)
    for axes, tau, picture in zip(grid, times, mev, strict=True):
        image = axes.pcolormesh(
            fields.x, fields.y, picture, cmap="inferno", vmin=40, vmax=max(mev.max(), line), norm="log", rasterized=True
        )
        if picture.max() > line:
            axes.contour(fields.x, fields.y, picture, [line], colors="white", linewidths=0.7)
        limits = (-HALF_WIDTH, HALF_WIDTH)
        axes.set(title=rf"$\tau$ = {tau:.1f} fm", xlabel="$x$ [fm]", xlim=limits, ylim=limits, aspect=1)
    grid[0].set_ylabel("$y$ [fm]")
    figure.colorbar(
        image, ax=grid, label="$T$ [MeV]", ticks=[50, 100, 200, 400], format="%d", shrink=0.8
    ).minorticks_off()
    caption = (
        f"The temperature in one {system.label} event with b = {collision.impact_parameter[0]:.1f} fm, at the "
        f"posterior median. The white line is at {line:.0f} MeV{', the chemical freeze-out' * bool(matter.eos.t_chem)}."
    )
    return Plot("event", caption, figure, fields.temperature.to_dataframe().reset_index())
