#![cfg(test)]

use std::process::Command;

#[test]
fn the_command_reference_is_the_generated_one() {
    let generated =
        Command::new(env!("CARGO_BIN_EXE_chaperone")).args(["guide", "--reference"]).output().unwrap().stdout;
    assert!(String::from_utf8(generated).unwrap() == include_str!("../../docs/commands.md"), "run `make docs`");
}
