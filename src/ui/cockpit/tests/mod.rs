//! The cockpit as a whole: keys and messages go in, and requests and pictures come out.

mod arrange;
mod dialogs;
mod hosts;
mod inbox;
mod key_popup;
mod knowledge;
mod launcher;
mod panes;
mod pickup;
mod queue;
mod review;
mod routing;
mod usage;
mod views;
