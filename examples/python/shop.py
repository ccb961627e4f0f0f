"""A shop's daily cost under a restocking rule, over one year of random demand."""

import json
import random
import sys

for line in sys.stdin:
    request = json.loads(line)
    rule, demand = request["parameters"], random.Random(request["seed"])
    stock = cost = 0.0
    for _ in range(365):
        order = rule["batch"] if stock < rule["reorder_at"] else 0
        stock += order - demand.expovariate(1 / 10)
        cost += 50 * (order > 0) + max(0.1 * stock, -2 * stock)
    print(json.dumps({"id": request["id"], "score": cost / 365}), flush=True)
