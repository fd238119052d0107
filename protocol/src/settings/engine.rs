//! Settings of a task's sort and shuffle.

use super::settings;

settings! {}
