//! Settings of the NameNode.

use super::settings;

settings! {}
