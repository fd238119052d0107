//! The NameNode: namespace, block map, leases, placement and repair.
