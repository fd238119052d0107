//! Hadoop Streaming: jobs whose mapper and reducer are any commands.
