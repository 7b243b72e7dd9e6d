//! Salt's free-form arguments, as the words of an iptables rule.

use super::table::split_words;
use crate::error::{Result, error};
use crate::value::{Map, Value};

/// Options of targets, which iptables knows only after `--jump`.
const OF_TARGETS: &str = "add-set addr and-mark and-mask and-tos checksum-fill clamp-mss-to-pmtu clustermac \
    ctevents ctmask del-set delude dst-pfx ecn-tcp-remove exist expevents gateway hash-init hashmode helper \
    honeypot label local-node map-set mask mss new nfmask nodst notrack on-ip on-port or-mark or-mask or-tos \
    persistent prefix random random-fully rateest-ewmalog rateest-interval rateest-name reject-with reset \
    restore restore-mark reuse sack-perm save-mark selctx shift src-pfx static strip-options tarpit timeout \
    timestamp tname to total-nodes tproxy-mark ttl ttl-dec ttl-inc ttl-set type wscale xor-mark xor-tos zone \
    zone-orig zone-reply hl-dec hl-inc hl-set";
const TARGET_PREFIXES: &[&str] = &["hmark-", "led-", "log-", "nflog-", "queue-", "set-", "to-", "ulog-"];

/// What a state takes beside its rule.
const NOT_OF_THE_RULE: &[&str] = &["name", "state", "table", "chain", "family", "position", "save", "order"];

#[derive(Default)]
pub(crate) struct Rule {
    pub words: Vec<String>,
    /// The same, as Salt spells it.
    parts: Vec<String>,
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Bool(true) => String::new(),
        _ => value.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join(","),
    }
}

/// What follows a leading `!` or `not`.
fn negated(text: &str) -> Option<&str> {
    let continues_word = |letter: char| letter.is_alphabetic() || "_-".contains(letter);
    let after_not = text.strip_prefix("not").filter(|rest| !rest.starts_with(continues_word));
    text.strip_prefix('!').or(after_not).map(str::trim_start)
}

fn flag(key: &str) -> String {
    format!("{}{key}", if key.len() == 1 { "-" } else { "--" })
}

impl Rule {
    pub fn build(mut given: Map) -> Result<Self> {
        given.retain(|key, _| !NOT_OF_THE_RULE.contains(&key.to_string().as_str()));
        // Left out, it would make the rule match more than its author meant.
        if let Some((key, _)) = given.iter().find(|(_, value)| matches!(value, Value::Bool(false))) {
            return Err(error!("`{key}` cannot be False").hint("leave it out, or negate it with '!'"));
        }
        let mut rule = Self::default();
        let is_policy = given.text("match") == Some("policy");
        let protocol = if is_policy { None } else { given.take("proto") };
        let protocol = protocol.or(given.take("protocol"));
        for (option, value) in [("-i", given.take("if")), ("-o", given.take("of")), ("-p", protocol)] {
            rule.option(option, value)?;
        }
        for module in text_of(&given.take("match").unwrap_or_default()).split_terminator(',') {
            rule.push(format!("-m {}", module.trim()))?;
            if ["pknock", "quota2", "recent"].contains(&module.trim()) {
                rule.option("--name", given.take("name_"))?;
            }
        }
        rule.option("--proto", given.take("proto"))?;
        for set in given.take("match-set").unwrap_or_default().one_or_many() {
            rule.push("-m set".into())?;
            rule.option("--match-set", Some(set.clone()))?;
        }
        for (key, module, option) in [
            ("connstate", Some("state"), "--state"),
            ("dport", None, "--dport"),
            ("sport", None, "--sport"),
            ("dports", Some("multiport"), "--dports"),
            ("sports", Some("multiport"), "--sports"),
        ] {
            let Some(value) = given.take(key) else { continue };
            module.map_or(Ok(()), |module| rule.load(module))?;
            rule.option(option, Some(value))?;
        }
        if let Some(comment) = given.take("comment").filter(|comment| !comment.is_none()) {
            rule.load("comment")?;
            rule.phrase("--comment", &comment.to_string())?;
        }
        // With no value it is the switch of the module `recent`.
        if given.get("set").is_some_and(|value| !text_of(value).is_empty()) {
            rule.option("--match-set", given.take("set"))?;
        }

        let target = given.take("target").or(given.take("jump")).or(given.take("j"));
        let (late, early): (Vec<_>, Vec<_>) =
            given.into_iter().map(|(key, value)| (key.to_string(), value)).partition(|(key, _)| {
                OF_TARGETS.split(' ').any(|name| name == key)
                    || TARGET_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
            });
        for (key, value) in early {
            rule.option(&flag(&key), Some(value))?;
        }
        rule.option("--jump", target)?;
        for (key, value) in late {
            let text = text_of(&value);
            if text.contains(char::is_whitespace) && !key.ends_with("-set") {
                rule.phrase(&flag(&key), &text)?;
            } else {
                rule.option(&flag(&key), Some(value))?;
            }
        }
        if rule.words.iter().any(|word| word.contains(['\n', '\r'])) {
            return Err(error!("the rule has a line break in it").hint("remove it"));
        }
        Ok(rule)
    }

    /// The words of each rule that iptables makes of this one: one for every source and destination.
    pub fn singles(&self) -> Vec<Vec<String>> {
        const OF_ADDRESSES: &[&str] = &["-s", "--src", "--source", "-d", "--dst", "--destination"];
        let mut singles = vec![self.words.clone()];
        for (at, pair) in self.words.windows(2).enumerate() {
            // iptables refuses a negated list, and must get to say so.
            let is_negated = self.words[..at].last().is_some_and(|word| word == "!");
            if OF_ADDRESSES.contains(&pair[0].as_str()) && !is_negated {
                let with = |words: &Vec<String>, address: &str| {
                    [&words[..=at], &[address.to_owned()], &words[at + 2..]].concat()
                };
                let each = singles.iter().flat_map(|words| pair[1].split(',').map(|it| with(words, it)));
                singles = each.collect();
            }
        }
        singles
    }

    pub fn text(&self) -> String {
        self.parts.join(" ")
    }

    /// The chain or built-in target that it leads to.
    pub fn target(words: &[String]) -> Option<&str> {
        let leads = |pair: &&[String]| ["-j", "--jump", "-g", "--goto"].contains(&pair[0].as_str());
        words.windows(2).find(leads).map(|pair| pair[1].as_str())
    }

    fn push(&mut self, part: String) -> Result<()> {
        self.words.extend(split_words(&part)?);
        self.parts.push(part);
        Ok(())
    }

    fn load(&mut self, module: &str) -> Result<()> {
        let part = format!("-m {module}");
        if self.parts.contains(&part) { Ok(()) } else { self.push(part) }
    }

    /// An option whose value may be negated, and may be several words.
    fn option(&mut self, option: &str, value: Option<Value>) -> Result<()> {
        let Some(value) = value else { return Ok(()) };
        let text = text_of(&value);
        let is_negated = text.split(',').any(|item| negated(item).is_some());
        let items: Vec<_> = text.split(',').map(|item| negated(item).unwrap_or(item)).collect();
        let part = format!("{}{option} {}", if is_negated { "! " } else { "" }, items.join(","));
        self.push(part.trim_end().into())
    }

    /// An option whose value is one word, whatever it holds.
    fn phrase(&mut self, option: &str, text: &str) -> Result<()> {
        let text = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text);
        self.push(format!("{option} \"{}\"", text.replace('\\', r"\\").replace('"', "\\\"")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn a_name_that_starts_with_not_is_no_negation() {
        let rule = Rule::build(map! { "source" => "not 10.0.0.1", "jump" => "not_trusted" }).unwrap();
        assert_eq!(rule.text(), "! --source 10.0.0.1 --jump not_trusted");
    }
}
