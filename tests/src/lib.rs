//! Tests that run real minidfs processes.
