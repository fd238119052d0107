"""What a benchmark module is handed."""

from dataclasses import dataclass, field
from pathlib import Path

from .rows import Row
from .systems import Hadoop, Minidfs, System


@dataclass
class Bench:
    minidfs: Minidfs
    #: None under --alone, which leaves out every peer.
    hadoop: Hadoop | None
    #: An empty local folder, removed at the end.
    work: Path
    #: A folder in each cluster, removed after each module.
    root: str
    scale: float
    #: False if Hadoop was running before we began. It is then somebody else's, and must not be restarted.
    owns_hadoop: bool = True
    rows: list[Row] = field(default_factory=list)

    @property
    def systems(self) -> list[System]:
        return [self.minidfs, *([self.hadoop] if self.hadoop else [])]

    def scaled(self, amount: int) -> int:
        return max(1, int(amount * self.scale))

    def row(self, work: str, goals: dict[str, float], unit: str = "s", higher_is_better: bool = False) -> Row:
        self.rows.append(Row(work, goals, unit, higher_is_better))
        return self.rows[-1]

    def put(self, local: Path) -> str:
        """Copies a file into each cluster, and gives its path there."""
        path = f"{self.root}/{local.name}"
        for system in self.systems:
            system.dfs("-put", "-f", local, path)
        return path

    def teragen(self) -> Path:
        """A local file with 1 GB of TeraSort's rows."""
        local, made = self.work / "rows", f"{self.root}/made"
        if not local.exists():
            self.minidfs.example("teragen", "-Dmapreduce.job.maps=1", self.scaled(10_000_000), made)
            self.minidfs.dfs("-get", f"{made}/part-m-00000", local)
            self.minidfs.remove(made)
        return local
