"""Serves $JOBS, a JSON list of rows, as sacct would. It ignores filters: callers must not rely on them."""

import json
import os
import sys

with open(os.environ["JOBS"], encoding="utf-8") as file:
    rows = json.load(file)
options = dict(argument.partition("=")[::2] for argument in sys.argv[1:])
if "--helpformat" in options:
    print(*rows[0])
else:
    columns = options["--format"].split(",")
    for cells in [columns] + [[row[column] for column in columns] for row in rows]:
        print(*cells, sep=options["--delimiter"])
