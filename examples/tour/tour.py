"""The length of a round trip through the cities of a TSPLIB file of type EUC_2D."""

import json
import math
import sys
from pathlib import Path

rows = [row.split() for row in Path(sys.argv[1]).read_text().splitlines()]
cities = [(float(row[1]), float(row[2])) for row in rows if row and row[0].isdigit()]
distance = [[int(math.dist(a, b) + 0.5) for b in cities] for a in cities]

for line in sys.stdin:
    request = json.loads(line)
    route = request["parameters"]["route"]
    if len(route) != len(cities):
        sys.exit(f"{sys.argv[1]} has {len(cities)} cities: set `permutation` to that")
    length = sum(distance[route[stop - 1]][city] for stop, city in enumerate(route))
    print(json.dumps({"id": request["id"], "score": length}), flush=True)
