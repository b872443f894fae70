"""floors.py NAME=FIRST/FIVE...: fails if a search score on standard input is below its floor.

Each line of input is the JSON of one benchmark, with the percentages `hit@1` and `hit@5`.
"""

import json
import sys

scores = {row["benchmark"]: row for row in map(json.loads, sys.stdin)}
missed = False
for argument in sys.argv[1:]:
    name, floors = argument.split("=")
    first, five = map(float, floors.split("/"))
    row = scores[name]
    print(f"{name}: {row['hit@1']}/{row['hit@5']}, against {floors}; {row['errors']} errors")
    missed |= row["hit@1"] < first or row["hit@5"] < five or row["errors"] > 0
sys.exit(missed)
