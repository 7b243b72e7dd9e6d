//! `iptables.*`

use super::saved;
use super::spelling::Rule;
use super::table::{Chain, IpVersion, Table, parse, split_words};
use crate::contract::{Reply, Run, functions};
use crate::error::{Result, error};
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// The version of iptables.
    "iptables.version" Version { family: IpVersion, } => version(given, host);

    /// The rule that a state's arguments stand for; with `full`, the whole command.
    "iptables.build_rule" BuildRule {
        table: String = "filter",
        chain: Option<String>,
        command: Option<String>,
        position: String = "",
        full: bool = false,
        family: IpVersion,
        .. rule,
    } => build_rule(given, host);

    /// The running rules, by table and chain.
    "iptables.get_rules" GetRules { family: IpVersion, } => get_rules(given, host);

    /// The saved rules, by table and chain.
    "iptables.get_saved_rules" GetSavedRules { conf_file: Option<String>, family: IpVersion, } => get_saved_rules(given, host, run);

    /// What a chain does with packets that no rule decides.
    "iptables.get_policy" GetPolicy { table: String = "filter", chain: String, family: IpVersion, } => get_policy(given, host);

    /// A chain's policy in the saved rules.
    "iptables.get_saved_policy" GetSavedPolicy {
        table: String = "filter", chain: String, conf_file: Option<String>, family: IpVersion,
    } => get_saved_policy(given, host, run);

    /// Sets a built-in chain's policy.
    "iptables.set_policy" SetPolicy { table: String = "filter", chain: String, policy: String, family: IpVersion, } => set_policy(given, host);

    /// Writes the running rules to a file, by default the one that is read at boot.
    "iptables.save" Save { filename: Option<String>, family: IpVersion, } => save(given, host, run);

    /// Whether a chain has a rule with this meaning.
    "iptables.check" Check { table: String = "filter", chain: String, rule: String, family: IpVersion, } => check(given, host);

    /// Whether there is such a chain.
    "iptables.check_chain" CheckChain { table: String = "filter", chain: String, family: IpVersion, } => check_chain(given, host);

    /// Makes a chain.
    "iptables.new_chain" NewChain { table: String = "filter", chain: String, family: IpVersion, } => new_chain(given, host);

    /// Removes an empty chain.
    "iptables.delete_chain" DeleteChain { table: String = "filter", chain: String, family: IpVersion, } => delete_chain(given, host);

    /// Adds a rule at the end of a chain. False if it is there already.
    "iptables.append" Append { table: String = "filter", chain: String, rule: String, family: IpVersion, } => append(given, host);

    /// Adds a rule at a position. False if it is there already.
    "iptables.insert" Insert {
        table: String = "filter", chain: String, position: i64, rule: String, family: IpVersion,
    } => insert(given, host);

    /// Removes a rule, given whole or by its position.
    "iptables.delete" Delete {
        table: String, chain: String, position: Option<u32>, rule: Option<String>, family: IpVersion,
    } => delete(given, host);

    /// Removes every rule of a chain, or of the whole table.
    "iptables.flush" Flush { table: String = "filter", chain: String = "", family: IpVersion, } => flush(given, host);
}

fn version(given: Version, host: &Reader) -> Result<impl Reply> {
    let said = host.query(&Command::new(given.family.program()).arg("--version"))?.checked()?.stdout;
    Ok(said.split_whitespace().nth(1).map(String::from))
}

fn build_rule(given: BuildRule, host: &Reader) -> Result<impl Reply> {
    let rule = Rule::build(given.rule)?.text();
    let program = given.family.program();
    let program = host.which(program).unwrap_or_else(|| program.into());
    match (given.full, given.chain, given.command) {
        (false, ..) => Ok(rule),
        (true, Some(chain), Some(command)) => {
            let dashes = if command.len() == 1 { "-" } else { "--" };
            Ok(format!(
                "{program} --wait -t {} {dashes}{command} {chain} {} {rule}",
                given.table, given.position
            ))
        }
        _ => Err(error!("`full` needs `chain` and `command`").hint("add them")),
    }
}

fn get_rules(given: GetRules, host: &Reader) -> Result<impl Reply> {
    Ok(describe(&given.family.dump(host)?))
}

fn get_saved_rules(given: GetSavedRules, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    Ok(describe(&saved_text(host, run, given.family, given.conf_file)?))
}

fn get_policy(given: GetPolicy, host: &Reader) -> Result<impl Reply> {
    let chains = Table::new(given.family, &given.table).chains(host)?;
    Ok(chains.get(&given.chain).map(policy))
}

fn get_saved_policy(given: GetSavedPolicy, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let tables = parse(&saved_text(host, run, given.family, given.conf_file)?);
    Ok(tables.get(&given.table).and_then(|chains| chains.get(&given.chain)).map(policy))
}

fn set_policy(given: SetPolicy, host: &Writer) -> Result<impl Reply> {
    Table::new(given.family, &given.table)
        .change(host, "-P", Some(&given.chain), &[given.policy.to_uppercase()])
        .map(|()| "")
}

fn save(given: Save, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let path = saved::file(run, given.family, given.filename.as_deref())?;
    saved::save(host, run, given.family, &path).map(|()| format!("Wrote 1 lines to \"{path}\""))
}

fn check(given: Check, host: &Reader) -> Result<impl Reply> {
    Table::new(given.family, &given.table).holds(host, &given.chain, &split_words(&given.rule)?)
}

fn check_chain(given: CheckChain, host: &Reader) -> Result<impl Reply> {
    Ok(Table::new(given.family, &given.table).chains(host)?.contains_key(&given.chain))
}

fn new_chain(given: NewChain, host: &Writer) -> Result<impl Reply> {
    Table::new(given.family, &given.table).change(host, "-N", Some(&given.chain), &[]).map(|()| true)
}

fn delete_chain(given: DeleteChain, host: &Writer) -> Result<impl Reply> {
    Table::new(given.family, &given.table).change(host, "-X", Some(&given.chain), &[]).map(|()| true)
}

fn append(given: Append, host: &Writer) -> Result<impl Reply> {
    let (table, rule) = (Table::new(given.family, &given.table), split_words(&given.rule)?);
    if table.holds(host, &given.chain, &rule)? {
        return Ok(false);
    }
    table.change(host, "-A", Some(&given.chain), &rule).map(|()| true)
}

fn insert(given: Insert, host: &Writer) -> Result<impl Reply> {
    let (table, rule) = (Table::new(given.family, &given.table), split_words(&given.rule)?);
    if table.holds(host, &given.chain, &rule)? {
        return Ok(false.into());
    }
    table.insert(host, &given.chain, given.position, &rule).map(|()| Value::from(""))
}

fn delete(given: Delete, host: &Writer) -> Result<impl Reply> {
    let words = match (given.position, given.rule) {
        (Some(position), None) => vec![position.to_string()],
        (None, Some(rule)) => split_words(&rule)?,
        _ => return Err(error!("one of `position` and `rule` is needed").hint("give exactly one")),
    };
    Table::new(given.family, &given.table).change(host, "-D", Some(&given.chain), &words).map(|()| "")
}

fn flush(given: Flush, host: &Writer) -> Result<impl Reply> {
    let chain = Some(given.chain.as_str()).filter(|chain| !chain.is_empty());
    Table::new(given.family, &given.table).change(host, "-F", chain, &[]).map(|()| "")
}

fn saved_text(host: &Reader, run: &dyn Run, family: IpVersion, named: Option<String>) -> Result<String> {
    let path = saved::file(run, family, named.as_deref())?;
    host.read_text(&path)?.ok_or_else(|| error!("there is no {path}").hint("run iptables.save first"))
}

fn policy(chain: &Chain) -> String {
    chain.policy.clone().unwrap_or_else(|| "-".into())
}

fn describe(dump: &str) -> Map {
    let describe_chain = |chain: &Chain| {
        let rules: Vec<_> = chain.rules.iter().map(|rule| options(rule)).collect();
        let commented =
            rules.iter().filter_map(|rule| Some((rule.get("comment")?.as_list()?.first()?, rule.clone())));
        let commented: Map = commented.collect();
        map! {
            "policy" => policy(chain),
            "packet count" => &chain.counters.0,
            "byte count" => &chain.counters.1,
            "rules" => rules,
            "rules_comment" => commented,
        }
    };
    let tables = parse(dump);
    let tables = tables.iter().map(|(table, chains)| {
        (table, chains.iter().map(|(name, chain)| (name, describe_chain(chain))).collect::<Map>())
    });
    tables.collect()
}

/// Each option of a rule by its long name, with the values of all its uses.
fn options(words: &[String]) -> Map {
    let (mut found, mut is_negated) = (Vec::<(&str, Vec<&str>)>::new(), false);
    for word in words {
        if word == "!" {
            is_negated = true;
        } else if word.starts_with('-') {
            found.push((word, Vec::from_iter(std::mem::take(&mut is_negated).then_some("!"))));
        } else if let Some((_, values)) = found.last_mut() {
            values.push(word);
        }
    }
    let mut options = Map::new();
    for (option, values) in found {
        let name = match option {
            "-p" => "protocol",
            "-s" => "source",
            "-d" => "destination",
            "-j" => "jump",
            "-g" => "goto",
            "-i" => "in-interface",
            "-o" => "out-interface",
            "-f" => "fragment",
            "-m" => "match",
            "--dport" => "destination_port",
            "--sport" => "source_port",
            "--dports" => "destination-ports",
            "--sports" => "source-ports",
            long => long.trim_start_matches('-'),
        };
        if let Value::List(uses) = options.entry(name.into()).or_insert(Value::List(Vec::new())) {
            uses.push(values.join(" ").into());
        }
    }
    options
}
