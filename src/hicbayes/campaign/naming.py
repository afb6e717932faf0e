"""Full events are named by what was asked for, so that code which gives the same events can go on with them."""

import json

from hicbayes.cache import digest
from hicbayes.config import Campaign
from hicbayes.delimited import read_text
from hicbayes.physics.model import REVISIONS
from hicbayes.physics.systems import SYSTEMS, System
from hicbayes.tables import hadron_files


def physics_name(campaign: Campaign) -> str:
    """Of the seed and the model. Settings at their defaults do not count, so a new option changes no name."""
    model = campaign.model
    hadrons = list(map(read_text, hadron_files(model.hadrons))) if model.hadrons else []
    settings = model.model_dump(mode="json", exclude={"hadrons"}, exclude_defaults=True)
    return digest(json.dumps([campaign.seed, settings, REVISIONS], sort_keys=True), *hadrons)[:8]


def system_folder(system: System) -> str:
    """The name, and for any but a built-in system a hash of what it stands for."""
    if system == SYSTEMS.get(system.name):
        return system.name
    nucleus = system.nucleus.model_dump_json(exclude_defaults=True)
    return f"{system.name}-{digest(nucleus, f'{system.energy:.10g}')[:8]}"
