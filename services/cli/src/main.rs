//! The `factwarden` binary: settings, wiring and commands.
//!
//! A command calls the same operations as an HTTP request, in this process or on a server, and only prints the reply.

mod arguments;
mod bench;
mod commands;
mod demo;
mod documents;
mod inputs;
mod render;
mod serve;
mod settings;
mod target;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::{
    arguments::Arguments,
    terminal::{Status, Terminal},
};

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let terminal = Terminal::new(arguments.global.json);
    let status = commands::run(arguments, &terminal).unwrap_or_else(|error| {
        terminal.error(&error);
        Status::Failed
    });
    status.into()
}
