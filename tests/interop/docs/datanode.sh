# The page starts a cluster of its own.
