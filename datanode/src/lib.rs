//! The DataNode: replicas and checksums on disk, and the write pipeline.
