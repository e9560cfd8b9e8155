"""What Slurm jobs really used, from a Crossjack server. See docs/users/python.md."""

from .client import Client, CrossjackError
from .regions import region
from .rows import rows, timeline_rows

__all__ = ["Client", "CrossjackError", "region", "rows", "timeline_rows"]
