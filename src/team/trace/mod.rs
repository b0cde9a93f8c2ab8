//! Traces: which conversation wrote which lines.
