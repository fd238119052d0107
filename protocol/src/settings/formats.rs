//! Settings of a job's input and output.

use super::settings;

settings! {}
