//! `brine --man`: one page for the main command and all its verbs.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;

use super::help;

const ENDING: &str = r".SH EXIT STATUS
.TP
0
Every targeted host succeeded.
.TP
2
Only with \-\-detailed\-exitcode: success, with changes made or pending.
.TP
20
A host failed, did not compile or could not be reached. It is 1 for brine call.
.TP
64
Bad usage or configuration, or no host matched.
.TP
130
Interrupted.
.SH LINKS
Started through a link named salt\-ssh, salt\-call or salt\-run, brine takes that program's command line.
.SH SEE ALSO
brine call sys.doc FUNCTION, brine call sys.state_doc STATE, ssh_config(5)
";

pub(super) fn write(main: &Command, out: &mut dyn Write) -> io::Result<()> {
    let page = Man::new(main.clone()).source(concat!("brine ", env!("CARGO_PKG_VERSION")));
    page.render_title(out)?;
    page.render_name_section(out)?;
    writeln!(out, ".SH SYNOPSIS")?;
    verbatim(out, &usage(main, "brine"))?;
    writeln!(out, ".SH EXAMPLES")?;
    verbatim(out, &help::examples(main, "brine"))?;
    page.render_options_section(out)?;
    for verb in main.get_subcommands().filter(|verb| !verb.is_hide_set()) {
        let typed = format!("brine {}", verb.get_name());
        writeln!(out, ".SH {}\n{}.", typed.to_uppercase(), verb.get_about().cloned().unwrap_or_default())?;
        verbatim(out, &format!("{}\n\n{}", usage(verb, &typed), help::examples(verb, &typed)))?;
        let own = verb.clone().mut_args(|arg| {
            let is_hidden = arg.is_hide_set() || !help::is_own_argument(&arg, main);
            arg.hide(is_hidden).help_heading(None)
        });
        let mut options = Vec::new();
        Man::new(own).render_options_section(&mut options)?;
        out.write_all(String::from_utf8_lossy(&options).replace(".SH OPTIONS\n", "").as_bytes())?;
    }
    out.write_all(ENDING.as_bytes())
}

fn usage(command: &Command, typed: &str) -> String {
    command.clone().bin_name(typed).render_usage().to_string().replacen("Usage: ", "", 1)
}

/// Lines to be shown and copied as they are.
fn verbatim(out: &mut dyn Write, text: &str) -> io::Result<()> {
    writeln!(out, ".PP\n.nf")?;
    for line in text.lines() {
        writeln!(out, "{}", line.trim_start().replace('-', r"\-").replace('\'', r"\(aq"))?;
    }
    writeln!(out, ".fi")
}
