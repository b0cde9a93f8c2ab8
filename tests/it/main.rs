//! Tests through the real binary and real PTYs, and properties of the emulator. They are one
//! program, so that it links once.

mod alerts;
mod artifacts;
mod attention;
mod automation;
mod capture;
mod cli;
mod cockpit;
mod confirmations;
mod conversations;
mod emulator;
mod handoff;
mod harness;
mod headless;
mod history;
mod input;
mod last_release;
mod output;
mod presets;
mod programs;
mod prompts;
mod properties;
mod protection;
mod real_agents;
mod recordings;
mod recovery;
mod review;
mod sandbox;
mod settings;
mod ssh;
mod state;
mod storage;
