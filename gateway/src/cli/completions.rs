//! `chaperone completions`.

use clap::{Arg, ArgAction, CommandFactory};
use clap_complete::Shell;

use super::Cli;
use crate::command::Command;

/// Covers the program's own actions and the browser's commands, which it passes on unparsed.
pub fn script(shell: Shell) -> String {
    let flags = [
        Arg::new("json").long("json").action(ArgAction::SetTrue).help("Print the whole reply as JSON"),
        Arg::new("session").long("session").value_name("NAME").help("Which of the agent's sessions"),
        Arg::new("timeout").long("timeout").value_name("SECONDS").help("How long the command may take"),
    ];
    let with_flags = |command: &clap::Command| {
        let is_new = |flag: &&Arg| command.get_arguments().all(|own| own.get_long() != flag.get_long());
        command.clone().args(flags.iter().filter(is_new))
    };
    let mut program = Cli::command().subcommands(Command::command().get_subcommands().map(with_flags));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, "chaperone", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
