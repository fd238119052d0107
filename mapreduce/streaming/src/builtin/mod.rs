//! The Java mappers and reducers that Streaming's users name instead of a command.

pub mod aggregate;
mod field_selection;

pub use field_selection::FieldSelection;
