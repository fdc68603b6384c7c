//! The generated part of docs/cli.md.

use std::process::ExitCode;

use clap::{Arg, Command, CommandFactory};
use swytchcode_kernel::Result;

use crate::console::write_line;
use crate::{Cli, Context};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: Context) -> Result<ExitCode> {
    let mut root = <Cli>::command();
    root.build();
    let index = below(&root).map(|command| {
        let name = command.get_name();
        format!("| [`{name}`](#swytchcode-{name}) | {} |\n", as_markdown(&about(command)))
    });
    let mut parts = vec![format!("## Commands\n\n| command | does |\n| --- | --- |\n{}", index.collect::<String>())];
    parts.extend(all_below(&root).into_iter().map(section));
    write_line(parts.join("\n").trim_end()).map(|()| ExitCode::SUCCESS)
}

fn below(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|below| !below.is_hide_set() && below.get_name() != "help")
}

fn all_below(command: &Command) -> Vec<&Command> {
    below(command).flat_map(|command| std::iter::once(command).chain(all_below(command))).collect()
}

fn about(command: &Command) -> String {
    command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default()
}

/// The notes below a command's flags, and the lines of its examples.
fn notes_and_examples(command: &Command) -> (String, String) {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let (notes, examples) = text.split_once("Examples:\n").or(text.split_once("Example:\n")).unwrap_or((&text, ""));
    let (examples, more_notes) = examples.split_once("\n\n").unwrap_or((examples, ""));
    let lines: Vec<_> = examples.lines().map(|line| line.strip_prefix("  ").unwrap_or(line)).collect();
    (format!("{notes}{more_notes}").trim().to_owned(), lines.join("\n"))
}

fn section(command: &Command) -> String {
    let usage = command.clone().render_usage().to_string();
    let usage: Vec<_> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
    let name = command.get_bin_name().unwrap_or_default();
    let about = as_markdown(about(command).trim_end_matches('.'));
    let mut parts = vec![format!("### {name}\n"), format!("{about}.\n"), format!("```\n{}\n```\n", usage.join("\n"))];

    let is_own = |argument: &&Arg| !argument.is_hide_set() && !["help", "json"].contains(&argument.get_id().as_str());
    let rows: String = command.get_arguments().filter(is_own).map(row).collect();
    let (notes, examples) = notes_and_examples(command);
    parts.extend((!rows.is_empty()).then(|| format!("| argument | meaning |\n| --- | --- |\n{rows}")));
    parts.extend((!notes.is_empty()).then(|| format!("{}\n", as_markdown(&notes))));
    parts.push(format!("```sh\n{examples}\n```\n"));
    parts.join("\n")
}

fn row(argument: &Arg) -> String {
    let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let mut meaning = argument.get_long_help().or(argument.get_help()).map(ToString::to_string).unwrap_or_default();
    if argument.get_action().takes_values() {
        let defaults = argument.get_default_values().iter().filter(|_| !argument.is_hide_default_value_set());
        let defaults: Vec<_> = defaults.map(|value| value.to_string_lossy()).collect();
        let choices = argument.get_possible_values();
        let choices: Vec<_> = choices.iter().map(|choice| choice.get_name().into()).collect();
        for (label, values) in [("default", defaults), ("one of", choices)] {
            meaning.extend((!values.is_empty()).then(|| format!(" [{label}: {}]", values.join(", "))));
        }
    }
    format!("| `{short}{}` | {} |\n", argument.to_string().replace('|', "\\|"), as_markdown(&meaning))
}

/// One line, in which what is not between backticks stays plain text.
fn as_markdown(text: &str) -> String {
    let escaped = |(part, index): (&str, usize)| match index % 2 {
        0 => part.replace('*', "\\*").replace('<', "\\<"),
        _ => part.to_owned(),
    };
    let parts: Vec<_> = text.split('`').zip(0..).map(escaped).collect();
    parts.join("`").replace('|', "\\|").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The arguments of each use of our command in some lines of shell.
    fn invocations(examples: &str) -> Vec<Vec<String>> {
        // Before the quotes are taken off, while `'>'` still differs from `>`.
        let operators = ["<(", "$(", " < ", " > ", " >> ", " && "];
        let lines =
            operators.iter().fold(examples.replace("\\\n", " "), |text, operator| text.replace(operator, " | "));
        let lines = lines.lines().map(|line| shlex::split(line.trim_end_matches([')', '&'])).unwrap());
        let in_line = |words: Vec<String>| -> Vec<Vec<String>> {
            let commands = words.split(|word| word == "|");
            let ours = |words: &[String]| Some(words[words.iter().position(|word| word == "swytchcode")?..].to_vec());
            commands.filter_map(ours).collect()
        };
        lines.flat_map(in_line).collect()
    }

    #[test]
    fn every_command_has_an_example_of_itself_and_every_example_parses() {
        let mut root = <Cli>::command();
        root.build();
        let mut faults = Vec::new();
        for command in std::iter::once(&root).chain(all_below(&root)) {
            let name = command.get_bin_name().unwrap_or("swytchcode");
            let mut has_own = false;
            for words in invocations(&notes_and_examples(command).1) {
                match <Cli>::command().try_get_matches_from(&words) {
                    Err(error) => faults.push(format!("{}: {error}", words.join(" "))),
                    Ok(matches) => {
                        let path = std::iter::successors(Some(("swytchcode", &matches)), |(_, last)| last.subcommand());
                        let path: String = path.map(|(word, _)| format!("{word} ")).collect();
                        has_own |= path.starts_with(&format!("{name} "));
                    }
                }
            }
            faults.extend((!has_own).then(|| format!("{name} has no example")));
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}
