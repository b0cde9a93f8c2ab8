//! Traces and `agents blame`.
