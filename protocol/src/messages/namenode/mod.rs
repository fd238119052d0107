//! What clients and DataNodes say to the NameNode.
