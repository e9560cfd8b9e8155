"""GPUs for tools/stand_in_nvml.cpp to report on, and a program that "uses" them."""

import shutil
from dataclasses import dataclass

from support import BUILD

LIBRARY = BUILD / "tools/libstand-in-nvml.so"

# use-gpu DEVICE PERCENT MIB CMD...: like CUDA, it counts the cards that it may open, in the driver's order.
# CUDA_VISIBLE_DEVICES picks from those, by number or by the start of a UUID, up to its first entry that fits
# no single card. Set and empty, it leaves none. A MIG slice is found only by its UUID.
USE_GPU = """#!/bin/sh
wanted=$1 percent=$2 mib=$3
shift 3
cards= slices=
while read -r uuid number _ _ profile _; do
  [ -r "{devices}/nvidia$number" ] || continue
  if [ "$profile" = - ]; then cards="$cards $uuid"; else slices="$slices $uuid"; fi
done <"{place}/cards"

card_named() {{
  found= index=0
  for uuid in $cards; do
    [ "$1" = $index ] && found=$uuid
    index=$((index + 1))
  done
  for uuid in $cards $slices; do
    case $1 in GPU-?* | MIG-?*) case $uuid in "$1"*) [ -z "$found" ] && found=$uuid || return ;; esac ;; esac
  done
  [ -n "$found" ]
}}

visible=$cards
if [ -n "${{CUDA_VISIBLE_DEVICES+set}}" ]; then
  visible= rest=$CUDA_VISIBLE_DEVICES,
  while card_named "${{rest%%,*}}"; do
    case "$visible " in *" $found "*) visible= && break ;; esac
    visible="$visible $found" rest=${{rest#*,}}
  done
fi
for uuid in $visible; do
  [ "$wanted" = 0 ] && echo "$$ $uuid $percent $mib" >"{place}/work/$$-$uuid" && echo "using $uuid" && exec "$@"
  wanted=$((wanted - 1))
done
echo "use-gpu: no such device" >&2
exit 1
"""


@dataclass
class Card:
    uuid: str
    number: int  # A card's minor number, or a slice's instance.
    mib: int = 40960
    flags: str = "-"  # Any of gpm, dead, mps, hot, bursty and numa.
    profile: str = "-"  # With one, it is a slice of the card before it.

    def line(self):
        return f"{self.uuid} {self.number} {self.mib} {self.flags} {self.profile} {self.profile[0]}\n"


class Gpus:
    def __init__(self, place, *cards, devices=None):
        """`cards` are in the driver's order. `devices` is the directory of their device files."""
        self.place = place
        (place / "work").mkdir(parents=True)
        (place / "work").chmod(0o1777)
        self.plug_in(*cards)
        self.library = shutil.copy(LIBRARY, place)
        self.use_gpu = place / "use-gpu"
        self.use_gpu.write_text(USE_GPU.format(place=place, devices=devices or place))
        self.use_gpu.chmod(0o755)
        self.env = {"STAND_IN_NVML": str(place), "CROSSJACK_NVML": self.library}

    def plug_in(self, *cards):
        (self.place / "cards").write_text("".join(card.line() for card in cards))
        for card in cards:
            (self.place / f"nvidia{card.number}").touch()

    def settings(self):
        """For `env`, or for Lab.start_agent."""
        return [f"{name}={value}" for name, value in self.env.items()]

    def work(self, pid, uuid, percent, mib=0):
        """Until the process ends. With pid 0, the card is busy and shows no process."""
        (self.place / f"work/{pid}-{uuid}").write_text(f"{pid} {uuid} {percent} {mib}\n")

    def is_loaded(self):
        return (self.place / "loaded").exists()
