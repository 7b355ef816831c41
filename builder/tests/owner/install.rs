use xtask::{output_of, root};

use crate::workdir::Workdir;

#[test]
fn help_and_completions_name_every_command() {
    let workdir = Workdir::with(&[("a.md", b"a")]);
    let commands = [
        "init",
        "build",
        "push",
        "pull",
        "restore",
        "forget",
        "status",
        "connect",
        "promote",
        "completions",
    ];
    workdir.run(&["--help"]).exits(0).says(&commands);
    for shell in ["bash", "zsh", "fish"] {
        workdir
            .run(&["completions", shell])
            .exits(0)
            .says(&commands)
            .says(&["allow-example"]);
    }
}

#[test]
fn the_package_carries_the_examples() {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args([
        "package",
        "--list",
        "--allow-dirty",
        "--package",
        "context-kernel",
    ]);
    let files = output_of(cargo.current_dir(root())).unwrap();
    let examples = files.lines().filter(|file| file.starts_with("starter/"));
    assert_eq!(
        examples.count(),
        root().join("content.example").read_dir().unwrap().count()
    );
}

#[test]
fn tab_completes_a_flag_of_a_subcommand_in_bash() {
    let workdir = Workdir::new();
    let script = workdir.run(&["completions", "bash"]).exits(0).stdout;
    let press_tab = r#"COMP_WORDS=(context-kernel push --rem) COMP_CWORD=2
        $(complete -p context-kernel | grep -o '_context[^ ]*') context-kernel --rem push
        echo "${COMPREPLY[@]}""#;
    workdir.write("tab", format!("{script}\n{press_tab}"));
    assert_eq!(
        output_of(workdir.command("bash").arg("tab")).unwrap(),
        "--remote\n"
    );
}
