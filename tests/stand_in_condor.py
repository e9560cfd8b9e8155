"""condor_q and condor_history for the schedd ap.lab, over the ads in schedd.json beside the command.

They honour each option as HTCondor 23.9 does, and refuse any other. lab/test_condor_history.py holds them to that.
"""

import json
import sys
import time

from class_ads import parsed

WITH_VALUES = ("-name", "-constraint", "-since", "-limit", "-scanlimit", "-attributes")
FLAGS = ("-json", "-allusers", "-epochs", "-forwards")


def options_in(arguments):
    options = {}
    while arguments:
        name = arguments.pop(0)
        if name not in WITH_VALUES + FLAGS:
            sys.exit(f"Error: Unknown argument {name}")
        options[name] = arguments.pop(0) if name in WITH_VALUES else True
    if "-forwards" in options and "-since" in options:
        sys.exit("Error: Argument -forwards cannot be combined with -since.")
    return options


def history_of(schedd, options):
    """As far as it is scanned."""
    if "-name" in options and schedd["is_before_23_8"]:
        options.pop("-forwards", None)
        options.pop("-scanlimit", None)
    ads = schedd["epochs" if "-epochs" in options else "history"]
    if ads is None and "-epochs" in options:
        sys.exit("Error: No Job Run Instance recordings to read.")
    if ads is None:
        sys.exit("Error: No passed search file and configuration key HISTORY is unset.")
    limit = options.get("-scanlimit", schedd["helper_limit"] if "-name" in options else len(ads))
    return ads[:: -1 if "-forwards" in options else 1][: int(limit)]


def main(command):
    with (command.parent / "asked").open("a") as asked:
        print(command.name, *sys.argv[1:], file=asked)
    options = options_in(sys.argv[1:])
    schedd = json.loads((command.parent / "schedd.json").read_text())
    if not options.get("-name", "ap.lab").endswith("ap.lab"):
        sys.exit("Error: Collector has no record of schedd/submitter")
    if command.name == "condor_q":
        ads = [{**ad, "ServerTime": int(time.time())} for ad in schedd["queue"]]
    else:
        ads = history_of(schedd, options)
    matches, is_past = parsed(options.get("-constraint", "true")), parsed(options.get("-since", "false"))
    wanted = set(options["-attributes"].lower().split(","))
    shown = []
    for ad in ads:
        values = {name.lower(): value for name, value in ad.items()}
        if is_past(values) is True or len(shown) == int(options.get("-limit", -1)):
            break
        if matches(values) is True:
            shown.append({name: value for name, value in ad.items() if name.lower() in wanted})
    if shown:
        print(json.dumps(shown, indent=2))
