"""What every benchmark uses: the systems in the race, their inputs, and the stopwatch."""

from .bench import Bench
from .rows import Row
from .systems import System

__all__ = ["Bench", "Row", "System"]
