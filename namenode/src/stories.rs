//! Tests of the whole state machine, told as stories.
