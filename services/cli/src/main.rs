//! The `factwarden` binary: settings, wiring and commands.
//!
//! A command calls the same operations as an HTTP request, in this process or on a server, and only prints the reply.

mod arguments;
mod backup;
mod bench;
mod collection;
mod commands;
mod conflicts;
mod demo;
mod documents;
mod eval;
mod files;
mod gate;
mod golden;
mod guard;
mod inputs;
mod live_documents;
mod mirror;
mod render;
mod scheduled_mirror;
mod serve;
mod settings;
mod sign;
mod target;
mod terminal;
mod walk;

use std::process::ExitCode;

use factwarden_formats::isolation;

use crate::{
    arguments::{Arguments, Command},
    terminal::{Status, Terminal},
};

fn main() -> ExitCode {
    let arguments = Arguments::from_command_line();
    if let Command::ConvertFile { format } = arguments.command {
        return Status::unless(isolation::serve(format).is_err()).into();
    }
    // Linux keeps this name valid after an upgrade has replaced the file.
    let program = if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() };
    isolation::use_program(program.unwrap_or_else(|_| "factwarden".into()));
    let terminal = Terminal::new(arguments.global.json);
    let status = commands::run(arguments, &terminal).unwrap_or_else(|error| {
        // A closed pipe only means that a reader such as `head` has read enough, so no error is printed.
        if !terminal.is_output_closed() {
            terminal.error(&error);
        }
        Status::Failed
    });
    terminal.finish();
    status.into()
}
