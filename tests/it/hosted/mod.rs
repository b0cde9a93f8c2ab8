//! The schemas for hosted models, and the workflows for CI.
