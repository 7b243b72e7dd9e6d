//! One source of apt's, and the one-line form of sources.list(5).

use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    /// `deb` or `deb-src`.
    pub kind: String,
    /// As in the one-line form: `arch` with `amd64,i386`.
    pub options: Vec<(String, String)>,
    pub uri: String,
    pub suite: String,
    pub components: Vec<String>,
    pub disabled: bool,
    pub comment: String,
}

impl Source {
    /// A line that is commented out is a disabled source.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        let disabled = line.starts_with('#');
        let line = line.trim_start_matches(['#', ' ', '\t']);
        let (line, comment) = line.split_once('#').unwrap_or((line, ""));
        let (kind, rest) =
            line.split_once([' ', '\t']).filter(|(kind, _)| matches!(*kind, "deb" | "deb-src"))?;
        let (options, rest) = match rest.trim_start().strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']')?,
            None => ("", rest),
        };
        let options = options
            .split_whitespace()
            .map(|option| option.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())));
        let mut words = rest.split_whitespace().map(String::from);
        let (uri, suite) = (words.next().filter(|uri| uri.contains(':'))?, words.next()?);
        Some(Self {
            kind: kind.to_owned(),
            options: options.collect::<Option<_>>()?,
            uri,
            suite,
            components: words.collect(),
            disabled,
            comment: comment.trim().to_owned(),
        })
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn set_option(&mut self, name: &str, value: String) {
        match self.options.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = value,
            None => self.options.push((name.to_owned(), value)),
        }
    }

    pub fn architectures(&self) -> Vec<&str> {
        self.option("arch").into_iter().flat_map(|list| list.split(',')).collect()
    }

    /// Launchpad serves each PPA under two names.
    fn address(&self) -> String {
        self.uri
            .trim_end_matches('/')
            .replace("http://ppa.launchpad.net/", "https://ppa.launchpadcontent.net/")
    }

    /// Whether apt would fetch some of the same index for both, were they enabled.
    pub fn overlaps(&self, other: &Self) -> bool {
        (&self.kind, self.address(), &self.suite) == (&other.kind, other.address(), &other.suite)
            && (self.components.is_empty()
                || other.components.is_empty()
                || self.components.iter().any(|component| other.components.contains(component)))
    }

    /// Whether two sources that overlap say the same, in whatever order.
    pub fn agrees_with(&self, other: &Self) -> bool {
        fn meaning(source: &Source) -> (BTreeSet<(&String, &str)>, BTreeSet<&String>, bool, &str) {
            let options = source.options.iter();
            let options =
                options.flat_map(|(name, values)| values.split(',').map(move |value| (name, value)));
            (options.collect(), source.components.iter().collect(), source.disabled, &source.comment)
        }
        meaning(self) == meaning(other)
    }

    /// What is left without the components of `other`.
    pub fn without(&self, other: &Self) -> Option<Self> {
        let mut rest = self.clone();
        rest.components
            .retain(|component| !other.components.is_empty() && !other.components.contains(component));
        (!rest.components.is_empty()).then_some(rest)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", if self.disabled { "# " } else { "" }, self.kind)?;
        let options: Vec<_> = self.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
        if !options.is_empty() {
            write!(out, " [{}]", options.join(" "))?;
        }
        [&self.uri, &self.suite]
            .into_iter()
            .chain(&self.components)
            .try_for_each(|word| write!(out, " {word}"))?;
        if self.comment.is_empty() { Ok(()) } else { write!(out, " # {}", self.comment) }
    }
}
