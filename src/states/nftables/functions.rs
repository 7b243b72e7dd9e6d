//! `nftables.*`

use super::commands;
use super::ruleset::{self, AddressFamily, Table, identifier, query};
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::system::{Reader, Writer};
use crate::value::{Value, json, map};

functions! {
    /// The version of nft.
    "nftables.version" Version {} => version(host);

    /// The rule that a state's arguments stand for; with `full`, the whole command.
    "nftables.build_rule" BuildRule {
        table: String = "", chain: String = "", command: String = "", position: Option<u32>, full: bool = false,
        family: AddressFamily, .. rule,
    } => build_rule(given);

    /// The tables of a family.
    "nftables.list_tables" ListTables { family: AddressFamily, } => list_tables(given, host);

    /// The text of each table of a family.
    "nftables.get_rules" GetRules { family: AddressFamily, } => get_rules(given, host);

    /// Everything of a family, as nft's JSON has it.
    "nftables.get_rules_json" GetRulesJson { family: AddressFamily, } => get_rules_json(given, host);

    /// The lines of the saved rules.
    "nftables.get_saved_rules" GetSavedRules { conf_file: Option<String>, } => get_saved_rules(given, host);

    /// Writes the rules of all families to a file.
    "nftables.save" Save { filename: Option<String>, _family: AddressFamily, } => save(given, host);

    /// Whether there is such a table.
    "nftables.check_table" CheckTable { table: String, family: AddressFamily, } => check_table(given, host);

    /// Whether there is such a chain.
    "nftables.check_chain" CheckChain { table: String = "filter", chain: String, family: AddressFamily, } => check_chain(given, host);

    /// Whether a chain has a rule with this meaning, and if so its handle.
    "nftables.check" | "nftables.get_rule_handle" Check {
        table: String = "filter", chain: String, rule: String, family: AddressFamily,
    } => check(given, host);

    /// Makes a table.
    "nftables.new_table" NewTable { table: String, family: AddressFamily, } => new_table(given, host);

    /// Removes a table with all that it holds.
    "nftables.delete_table" DeleteTable { table: String, family: AddressFamily, } => delete_table(given, host);

    /// Makes a chain.
    "nftables.new_chain" NewChain {
        table: String = "filter", chain: String, table_type: Option<String>, hook: Option<String>,
        priority: Option<String>, family: AddressFamily,
    } => new_chain(given, host);

    /// Removes a chain.
    "nftables.delete_chain" DeleteChain { table: String = "filter", chain: String, family: AddressFamily, } => delete_chain(given, host);

    /// Adds a rule at the end of a chain, unless it is there.
    "nftables.append" Append { table: String = "filter", chain: String, rule: String, family: AddressFamily, } => append(given, host);

    /// Adds a rule at the start of a chain, or before the one whose handle is `position`, unless it is there.
    "nftables.insert" Insert {
        table: String = "filter", chain: String, position: Option<u32>, rule: String, family: AddressFamily,
    } => insert(given, host);

    /// Removes a rule, given whole or by its handle.
    "nftables.delete" Delete {
        table: String, chain: String, position: Option<u32>, rule: Option<String>, family: AddressFamily,
    } => delete(given, host);

    /// Removes every rule of a chain, or of the whole table.
    "nftables.flush" Flush { table: String = "filter", chain: String = "", family: AddressFamily, } => flush(given, host);

    /// What a base chain does with packets that no rule decides.
    "nftables.get_policy" GetPolicy { table: String = "filter", chain: String, family: AddressFamily, } => get_policy(given, host);

    /// Sets a base chain's policy.
    "nftables.set_policy" SetPolicy { table: String = "filter", chain: String, policy: String, family: AddressFamily, } => set_policy(given, host);
}

fn version(host: &Reader) -> Result<impl Reply> {
    Ok(query(host, &["--version"])?.split(' ').nth(1).map(String::from))
}

fn build_rule(given: BuildRule) -> Result<impl Reply> {
    let mut rule = commands::rule(given.family, given.rule)?;
    if given.full {
        let (table, verb) = (Table::new(given.family, &given.table)?, given.command.to_lowercase());
        rule = format!(
            "nft {}",
            commands::add_rule(&table, &given.chain, identifier(&verb)?, given.position, &rule)?
        );
    }
    Ok(map! { "comment" => "Successfully built rule", "rule" => rule, "result" => true })
}

fn list_tables(given: ListTables, host: &Reader) -> Result<impl Reply> {
    tables(host, given.family)
}

fn get_rules(given: GetRules, host: &Reader) -> Result<impl Reply> {
    let list = |table: &Value| {
        let name = table.get("name").and_then(Value::as_str).unwrap_or_default();
        Ok(query(host, &["--numeric", "list", "table", given.family.0, name])?.trim_end().to_owned())
    };
    tables(host, given.family)?.iter().map(list).collect::<Result<Vec<_>>>()
}

fn get_rules_json(given: GetRulesJson, host: &Reader) -> Result<impl Reply> {
    listed(host, "ruleset", given.family)
}

fn get_saved_rules(given: GetSavedRules, host: &Reader) -> Result<impl Reply> {
    let path = commands::saved_file(host, given.conf_file.as_deref());
    let text =
        host.read_text(&path)?.ok_or_else(|| error!("there is no {path}").hint("run nftables.save first"))?;
    let lines = text.split_inclusive('\n');
    Ok(lines.filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#')).collect::<Value>())
}

fn save(given: Save, host: &Writer) -> Result<impl Reply> {
    commands::save(host, given.filename.as_deref())
}

fn check_table(given: CheckTable, host: &Reader) -> Result<impl Reply> {
    let table = Table::new(given.family, &given.table)?;
    Ok(existence(format!("Table {table}"), table.read(host)?.is_some()))
}

fn check_chain(given: CheckChain, host: &Reader) -> Result<impl Reply> {
    let contents = Table::new(given.family, &given.table)?.read(host)?.unwrap_or_default();
    Ok(existence(format!("Chain {}", given.chain), contents.chains.contains_key(&given.chain)))
}

fn check(given: Check, host: &Reader) -> Result<impl Reply> {
    let found = handles(host, &Table::new(given.family, &given.table)?, &given.chain, &given.rule)?;
    let mut answer = existence(format!("Rule {}", given.rule), !found.is_empty());
    if let (Value::Map(fields), Some(handle)) = (&mut answer.value, found.first()) {
        fields.set("handle", handle.to_string());
    }
    Ok(answer)
}

fn new_table(given: NewTable, host: &Writer) -> Result<impl Reply> {
    done(host, format!("add table {}", Table::new(given.family, &given.table)?))
}

fn delete_table(given: DeleteTable, host: &Writer) -> Result<impl Reply> {
    done(host, format!("delete table {}", Table::new(given.family, &given.table)?))
}

fn new_chain(given: NewChain, host: &Writer) -> Result<impl Reply> {
    let hook = [&given.table_type, &given.hook, &given.priority].map(Option::as_deref);
    done(host, commands::add_chain(&Table::new(given.family, &given.table)?, &given.chain, hook)?)
}

fn delete_chain(given: DeleteChain, host: &Writer) -> Result<impl Reply> {
    done(
        host,
        format!("delete chain {} {}", Table::new(given.family, &given.table)?, identifier(&given.chain)?),
    )
}

fn append(given: Append, host: &Writer) -> Result<impl Reply> {
    add(host, &Table::new(given.family, &given.table)?, &given.chain, "add", None, &given.rule)
}

fn insert(given: Insert, host: &Writer) -> Result<impl Reply> {
    let before = given.position.filter(|handle| *handle != 0);
    add(host, &Table::new(given.family, &given.table)?, &given.chain, "insert", before, &given.rule)
}

fn delete(given: Delete, host: &Writer) -> Result<impl Reply> {
    let table = Table::new(given.family, &given.table)?;
    let found = match (given.position, given.rule) {
        (Some(handle), None) => vec![handle],
        (None, Some(rule)) => handles(host, &table, &given.chain, &rule)?,
        _ => return Err(error!("one of `position` and `rule` is needed").hint("give exactly one")),
    };
    if found.is_empty() {
        return Ok(existence("The rule".into(), false));
    }
    done(host, commands::delete_rules(&table, identifier(&given.chain)?, &found))
}

fn flush(given: Flush, host: &Writer) -> Result<impl Reply> {
    let chain = Some(given.chain.as_str()).filter(|chain| !chain.is_empty());
    done(host, commands::flush(&Table::new(given.family, &given.table)?, chain)?)
}

fn get_policy(given: GetPolicy, host: &Reader) -> Result<impl Reply> {
    let mut contents = Table::new(given.family, &given.table)?.read(host)?.unwrap_or_default();
    Ok(contents.chains.swap_remove(&given.chain).and_then(|chain| chain.policy))
}

fn set_policy(given: SetPolicy, host: &Writer) -> Result<impl Reply> {
    let table = Table::new(given.family, &given.table)?;
    ruleset::run(host, &commands::set_policy(&table, &given.chain, &given.policy)?).map(|()| true)
}

fn listed(host: &Reader, what: &str, family: AddressFamily) -> Result<Vec<Value>> {
    let answer = json::loads(&query(host, &["--json", "--numeric", "list", what, family.0])?)?;
    Ok(answer.get("nftables").map(|items| items.one_or_many().to_vec()).unwrap_or_default())
}

fn tables(host: &Reader, family: AddressFamily) -> Result<Vec<Value>> {
    Ok(listed(host, "tables", family)?.iter().filter_map(|item| item.get("table").cloned()).collect())
}

fn handles(host: &Reader, table: &Table, chain: &str, rule: &str) -> Result<Vec<u32>> {
    table.find(host, &table.read(host)?.unwrap_or_default(), chain, rule)
}

fn answer(result: bool, comment: String) -> Returned {
    Returned { value: map! { "comment" => comment, "result" => result }.into(), succeeded: result }
}

fn existence(what: String, exists: bool) -> Returned {
    answer(exists, format!("{what} {}", if exists { "exists" } else { "does not exist" }))
}

fn done(host: &Writer, script: String) -> Result<Returned> {
    ruleset::run(host, &script).map(|()| answer(true, format!("Done: {script}")))
}

fn add(
    host: &Writer,
    table: &Table,
    chain: &str,
    verb: &str,
    before: Option<u32>,
    rule: &str,
) -> Result<Returned> {
    if !handles(host, table, chain, rule)?.is_empty() {
        return Ok(answer(false, format!("Rule {rule} already exists")));
    }
    done(host, commands::add_rule(table, chain, verb, before, rule)?)
}
