"""Collections with planted topics, so that a test knows what a model ought to find."""

import json

import numpy as np

TOPICS = {
    "valves": "valve gasket flange seal leak pressure pipe stem bonnet wrench torque packing "
    "actuator piston spring washer coupling nozzle pump throttle",
    "recipes": "flour butter sugar oven dough yeast whisk simmer garlic onion pepper sauce "
    "skillet batter cream honey ginger roast pastry broth",
    "sailing": "mast rudder keel hull jib anchor harbour tide knot deck stern bow "
    "regatta mooring buoy cleat halyard tiller spinnaker ballast",
    "music": "violin cello chord melody tempo rhythm sonata choir octave flute piano "
    "concerto harmony baton overture trumpet ballad aria fugue cadence",
}
COMMON = "report note item case week plan detail review update summary"


def records(count=240, seed=0, words=14):
    """Document `d{i}` is about topic ``i % 4``, which its field `topic` names."""
    rng = np.random.default_rng(seed)
    names = list(TOPICS)
    made = []
    for i in range(count):
        topic = names[i % len(names)]
        own = rng.choice(TOPICS[topic].split(), words)
        text = rng.permutation([*own[2:], *rng.choice(COMMON.split(), 3)])
        made.append(
            {
                "id": f"d{i}",
                "title": " ".join(own[:2]),
                "text": " ".join(text),
                "topic": topic,
                "year": 2000 + i % 25,
            }
        )
    return made


def write_jsonl(path, rows):
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    path.write_text("".join(lines), encoding="utf-8")
    return path
