//! The answers that debconf keeps for Debian's packages, read from its files so that no lock is taken.

use camino::Utf8Path;

use crate::error::{Result, error};
use crate::system::packages::dpkg::field;
use crate::system::packages::lock_wait::Lock;
use crate::system::process::Command;
use crate::system::{Reader, Writer};

pub(crate) const PROGRAM: &str = "debconf-set-selections";

const LOCK: Lock = Lock { held: &["locked by another process"], begun: &[] };

/// A line for debconf-set-selections(1).
pub(crate) struct Selection {
    pub owner: String,
    pub question: String,
    /// The question's type, or `seen` for that flag.
    pub kind: String,
    pub value: String,
}

/// What debconf knows of a question.
pub(crate) struct Answer {
    pub question: String,
    pub owners: Vec<String>,
    pub kind: String,
    pub value: String,
    pub seen: bool,
}

impl Selection {
    pub fn new(owner: &str, question: &str, kind: &str, value: &str) -> Result<Self> {
        const KINDS: [&str; 10] = [
            "string",
            "boolean",
            "select",
            "multiselect",
            "password",
            "note",
            "text",
            "title",
            "error",
            "seen",
        ];
        if [owner, question]
            .iter()
            .any(|word| word.is_empty() || word.starts_with('#') || word.contains(char::is_whitespace))
        {
            return Err(
                error!("'{owner} {question}' is not a package and a question").hint("write each as one word")
            );
        }
        if !KINDS.contains(&kind) {
            let error = error!("{question} has a type that debconf does not know").suggest(kind, KINDS);
            return Err(error.hint("use string, boolean, select, multiselect or password"));
        }
        if value.trim().contains(['\n', '\r']) || value.trim().ends_with('\\') {
            return Err(error!("the answer to {question} holds a line break, or ends in a backslash")
                .hint("write it on one line"));
        }
        Ok(Self {
            owner: owner.into(),
            question: question.into(),
            kind: kind.into(),
            value: value.trim().into(),
        })
    }

    /// The selections of a file. A later one for the same question replaces an earlier one.
    pub fn parse_all(text: &str) -> Result<Vec<Self>> {
        let mut selections = indexmap::IndexMap::new();
        let mut lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
        while let Some((first, number)) = lines.next() {
            let mut line = first.trim().to_owned();
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            while line.ends_with('\\') {
                line.pop();
                line.extend(lines.next().map(|(more, _)| more));
            }
            let mut rest = line.as_str();
            let [owner, question, kind] = [(); 3].map(|()| {
                let word;
                (word, rest) = rest.trim_start().split_once([' ', '\t']).unwrap_or((rest.trim_start(), ""));
                word
            });
            let selection = Self::new(owner, question, kind, rest)
                .map_err(|cause| cause.during(format_args!("line {number}")))?;
            selections.insert((question.to_owned(), kind == "seen"), selection);
        }
        Ok(selections.into_values().collect())
    }

    pub fn is_in(&self, answer: &Answer) -> bool {
        if self.kind == "seen" {
            return answer.seen == (self.value == "true");
        }
        answer.value == self.value && answer.owners.contains(&self.owner)
    }
}

impl Reader {
    pub fn debconf_answers(&self) -> Result<Vec<Answer>> {
        let read = |name| {
            self.read_text(Utf8Path::new("/var/cache/debconf").join(name)).map(Option::unwrap_or_default)
        };
        let (templates, questions) =
            (read("templates.dat")?, read("config.dat")? + "\n\n" + &read("passwords.dat")?);
        let templates: std::collections::HashMap<_, _> =
            templates.split("\n\n").map(|stanza| (field(stanza, "Name"), stanza)).collect();
        let answers =
            questions.split("\n\n").filter(|stanza| !field(stanza, "Name").is_empty()).map(|stanza| {
                let template = templates.get(field(stanza, "Template")).copied().unwrap_or_default();
                let is_answered = stanza.contains("\nValue:");
                Answer {
                    question: field(stanza, "Name").into(),
                    owners: field(stanza, "Owners").split(", ").map(String::from).collect(),
                    kind: field(template, "Type").into(),
                    value: if is_answered { field(stanza, "Value") } else { field(template, "Default") }
                        .into(),
                    seen: field(stanza, "Flags").contains("seen"),
                }
            });
        Ok(answers.collect())
    }
}

impl Writer {
    pub fn set_selections(&self, selections: &[Selection]) -> Result<()> {
        let line = |Selection { owner, question, kind, value }: &Selection| {
            format!("{owner} {question} {kind} {value}\n")
        };
        LOCK.change(self, &Command::new(PROGRAM).stdin(selections.iter().map(line).collect::<String>()))
    }
}
