//! The calls that only Linux has, and all of the crate's unsafe code. A port replaces this folder.

mod bounded;
mod descriptors;
mod folder_watch;
mod image;
mod process;
mod pty;
mod service;
mod shell;
mod socket;
mod tree;

pub use bounded::{Bounds, Finished, RunError, run_bounded};
pub use descriptors::{
    Watched, close_stderr, file_limit, memory_file, open_descriptors, open_without_links, room_in,
    take_stdin, watched,
};
pub use folder_watch::FolderWatch;
pub use image::{
    command_from, identity_of, image_of, installed_path, own_files, own_image, own_image_path,
    runs_own_image,
};
pub use process::{
    ancestors, command_line, control_group, end_with_parent, environment_of, exit_notice,
    has_ended, kill_and_wait, signal, signal_group, signal_name, start_session,
};
pub use pty::{open_pty, read_terminal};
pub use rustix::process::Signal;
pub use service::{
    answer_promptly, become_service, daemonize, forget_variables, release_memory,
    set_interruptible, tune_allocator, umask, use_built_in_name_services, yield_to_others,
};
pub use shell::{is_interactive_shell, marked_shell, shell_folder};
pub use socket::{connect_to, listen_at};
pub use tree::{Tree, end_trees, newest_detached, parent_names, ticks_since_boot, wait_for_tree};
