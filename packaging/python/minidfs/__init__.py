"""A real HDFS and MapReduce cluster that lasts as long as a `with` block.

with minidfs.Cluster() as cluster:
    cluster.run("-put", "-", "/a.txt", input="hello")
"""

from ._cluster import Cluster, CommandError, program

__all__ = ["Cluster", "CommandError", "program"]
