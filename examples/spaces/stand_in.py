"""Stands in for a real simulator: `stand_in.py SPEC` scores the parameters of any spec.

Each number has a best place in its range and each option a cost, all picked by their names. The
score is the mean over the parameters that it is sent.
"""

import json
import math
import random
import sys
import tomllib
from pathlib import Path
from statistics import mean
from typing import Any

declared = tomllib.loads(Path(sys.argv[1]).read_text())["problem"]["parameters"]


def cost(name: str, value: Any) -> float:
    keys = declared[name]
    if "choices" in keys:
        return random.Random(f"{name}={value}").random()
    scale = math.log if keys.get("log") else float
    low, high = scale(keys["min"]), scale(keys["max"])
    place = (scale(value) - low) / (high - low)
    return 4 * (place - random.Random(name).random()) ** 2


for line in sys.stdin:
    request = json.loads(line)
    score = mean(cost(*entry) for entry in request["parameters"].items())
    print(json.dumps({"id": request["id"], "score": score}), flush=True)
