//! How block data travels: Hadoop's data-transfer protocol.
