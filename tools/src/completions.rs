//! Scripts that complete a tool's command line in a shell.

use clap::{Arg, Command, ValueEnum, builder::PossibleValuesParser};
use clap_complete::{generate, shells};

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// Makes `words` the values of a flag. That would refuse others, so it is only for a script.
pub fn offering(flag: Arg, words: Vec<String>) -> Arg {
    flag.value_parser(PossibleValuesParser::new(words))
}

pub fn script(shell: Shell, mut command: Command) -> Vec<u8> {
    let tool = command.get_name().to_owned();
    let mut script = Vec::new();
    match shell {
        Shell::Zsh => generate(shells::Zsh, &mut command, tool, &mut script),
        Shell::Fish => generate(shells::Fish, &mut command, tool, &mut script),
        Shell::Bash => {
            // clap's script loses the subcommands of a tool that has a dash in its name.
            let name = tool.replace('-', "_");
            generate(shells::Bash, &mut command, &name, &mut script);
            let lists = (command.get_arguments())
                .filter(|flag| flag.get_value_delimiter().is_some())
                .filter_map(|flag| Some(format!("--{}", flag.get_long()?)));
            let wrapper = include_str!("completions.bash")
                .replace("LISTS", &Vec::from_iter(lists).join(" "))
                .replace("TOOL", &tool)
                .replace("NAME", &name);
            script.extend(wrapper.bytes());
        }
    }
    script
}
