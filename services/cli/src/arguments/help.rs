//! The main help, with the commands grouped by task. Clap can only list them in one run.

use clap::Command;

const GROUPS: [(&str, &[&str]); 8] = [
    ("Check documents", &["demo", "mirror", "import", "verify", "ingest"]),
    ("Keep the pages in line", &["documents", "audit", "conflicts"]),
    ("Protect answers", &["golden", "drift", "report"]),
    ("Review and undo", &["review", "rollback", "undo", "delete", "erase", "decisions", "replay"]),
    ("Search and answer", &["search", "ask", "receipts"]),
    ("Follow your own collection", &["adopt", "sync", "collection"]),
    ("Run the service", &["serve", "keys", "sources", "sign", "check", "reindex", "backup", "restore"]),
    ("Measure", &["calibrate", "gate", "eval", "bench"]),
];

pub fn with_groups(program: Command) -> Command {
    let style = *program.get_styles().get_header();
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (heading, names) in GROUPS {
        // Clap wraps and aligns the list of a stand-in command that has only this group.
        let commands = names.iter().filter_map(|name| program.find_subcommand(name)).cloned().enumerate();
        let group = Command::new("group").subcommands(commands.map(|(order, command)| command.display_order(order)));
        let list = group.disable_help_subcommand(true).help_template("{subcommands}").render_help();
        template += &format!("\n{style}{heading}:{style:#}\n{}", list.ansi());
    }
    program.help_template(format!("{template}\n{style}Options:{style:#}\n{{options}}{{after-help}}"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_in_one_group() {
        let program = crate::arguments::Arguments::command();
        let shown = program.get_subcommands().filter(|command| !command.is_hide_set());
        let mut commands: Vec<&str> = shown.map(|command| command.get_name()).collect();
        let mut grouped: Vec<&str> = super::GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        commands.sort();
        grouped.sort();
        assert_eq!(grouped, commands);
    }
}
