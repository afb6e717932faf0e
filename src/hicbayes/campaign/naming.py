"""Full events are named by what was asked for, so that code which gives the same events can go on with them."""

import json

from hicbayes.config import Campaign
from hicbayes.config.paths import with_paths
from hicbayes.physics.chain import files_read_by
from hicbayes.physics.nuclei.systems import SYSTEMS, System
from hicbayes.support.cache import digest


def physics_name(campaign: Campaign) -> str:
    """Of the seed and the model. Settings at their defaults do not count, so a new option changes no name."""
    settings = with_paths({"model": campaign.model.model_dump(mode="json", exclude_defaults=True)}, lambda path: "")
    request = json.dumps([campaign.seed, settings, campaign.chain.revisions], sort_keys=True)
    return digest(request, *files_read_by(campaign.model))[:8]


def system_folder(system: System) -> str:
    """The name, and for any but a built-in system a hash of what it stands for."""
    if system == SYSTEMS.get(system.name):
        return system.name
    nuclei = [
        one.file.read_bytes() if one.file else one.model_dump_json(exclude_defaults=True)
        for one in (system.projectile, system.target)
    ]
    return f"{system.name}-{digest(*nuclei, f'{system.energy:.10g} {system.sigma_nn:.10g}')[:8]}"
