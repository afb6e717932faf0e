"""What the store of frozen events holds."""

from hicbayes.store.schemas import Array, Schema

FLOW_EVENTS = Schema(
    "flow_events",
    {
        "q_vector": Array("event_class event harmonic", "1", "sum of exp(i n phi) over the tracks", "c"),
        "tracks": Array("", "1", "M, the same in every event", "i"),
        "harmonic": Array("harmonic", "", "n", "i"),
    },
)
