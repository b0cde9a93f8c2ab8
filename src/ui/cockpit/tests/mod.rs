//! The cockpit as a whole: keys and messages go in, and requests and pictures come out.

mod dialogs;
mod panes;
mod routing;
mod views;
