//! The command reference, generated from the grammar.

use clap::{Arg, CommandFactory};

use super::Command;

/// One form of a command.
struct Form {
    usage: String,
    about: String,
    /// Each argument that has something to say.
    notes: Vec<(String, String)>,
}

/// For `help`.
pub fn plain() -> String {
    let lines: Vec<_> = all_forms().iter().map(|form| format!("{}: {}", form.usage, form.about)).collect();
    format!("TARGET is a ref such as @e3, or a CSS selector.\n{}", lines.join("\n"))
}

/// The page `docs/commands.md`.
pub fn markdown() -> String {
    let row = |form: &Form| {
        let notes: String = form.notes.iter().map(|(name, help)| format!("<br>`{name}`: {help}")).collect();
        format!("| `{}` | {} |\n", form.usage.replace('|', "\\|"), format!("{}{notes}", form.about).replace('|', "\\|"))
    };
    format!(
        "{}\n| Command | Does |\n| --- | --- |\n{}",
        include_str!("../../reference-head.md"),
        all_forms().iter().map(row).collect::<String>()
    )
}

pub fn usage_of(name: &str) -> Option<String> {
    let usages: Vec<_> =
        forms(Command::command().find_subcommand(name)?, "").into_iter().map(|form| form.usage).collect();
    Some(usages.join("; "))
}

fn all_forms() -> Vec<Form> {
    Command::command().get_subcommands().flat_map(|command| forms(command, "")).collect()
}

fn forms(command: &clap::Command, prefix: &str) -> Vec<Form> {
    let names: Vec<_> = command.get_name_and_visible_aliases();
    let path = format!("{prefix}{}", names.join("|"));
    let mut arguments: Vec<_> = command.get_arguments().collect();
    arguments.sort_by_key(|argument| !argument.is_positional());
    let usage = |arguments: &mut dyn Iterator<Item = &&Arg>| {
        arguments.fold(path.clone(), |usage, argument| format!("{usage} {}", in_usage(argument)))
    };
    let own = (!command.is_subcommand_required_set()).then(|| Form {
        usage: usage(&mut arguments.iter()),
        about: command.get_about().map(ToString::to_string).unwrap_or_default(),
        notes: arguments
            .iter()
            .filter_map(|argument| Some((spelling(argument), argument.get_help()?.to_string())))
            .collect(),
    });
    let prefix = format!("{} ", usage(&mut arguments.iter().filter(|argument| argument.is_required_set())));
    own.into_iter()
        .chain(command.get_subcommands().filter(|it| !it.is_hide_set()).flat_map(|it| forms(it, &prefix)))
        .collect()
}

fn in_usage(argument: &Arg) -> String {
    if argument.is_required_set() { spelling(argument) } else { format!("[{}]", spelling(argument)) }
}

fn spelling(argument: &Arg) -> String {
    let choices: Vec<_> = argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let name = argument.get_value_names().and_then(|names| names.first()).map(ToString::to_string).unwrap_or_default();
    let repeats = if matches!(argument.get_action(), clap::ArgAction::Append) { "…" } else { "" };
    let value = if choices.is_empty() { format!("{name}{repeats}") } else { choices.join("|") };
    let takes_value = argument.get_action().takes_values();
    match (argument.get_short(), argument.get_long()) {
        (_, None) => value,
        (Some(short), _) if !takes_value => format!("-{short}"),
        (_, Some(long)) if takes_value => format!("--{long} {value}"),
        (_, Some(long)) => format!("--{long}"),
    }
}
