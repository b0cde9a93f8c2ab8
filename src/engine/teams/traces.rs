//! The traces that a session's branch gets.
