//! `nftables.*`

pub(crate) mod commands;

use super::functions;
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::system::firewall::nftables::{self, Family, Table, identifier, query};
use crate::system::{Reader, Writer};
use crate::value::{Value, json, map};

functions! {
    /// The version of nft.
    "nftables.version" Version {} => |_, host, _| Ok(query(host, &["--version"])?.split(' ').nth(1).map(String::from));

    /// The rule that a state's arguments stand for; with `full`, the whole command.
    "nftables.build_rule" BuildRule {
        table: String = "", chain: String = "", command: String = "", position: Option<u32>, full: bool = false,
        family: Family, .. rule,
    } => |given, _, _| {
        let mut rule = commands::rule(given.family, given.rule)?;
        if given.full {
            let (table, verb) = (Table::new(given.family, &given.table)?, given.command.to_lowercase());
            rule = format!("nft {}", commands::add_rule(&table, &given.chain, identifier(&verb)?, given.position, &rule)?);
        }
        Ok(map! { "comment" => "Successfully built rule", "rule" => rule, "result" => true })
    };

    /// The tables of a family.
    "nftables.list_tables" ListTables { family: Family, } => |given, host, _| tables(host, given.family);

    /// The text of each table of a family.
    "nftables.get_rules" GetRules { family: Family, } => |given, host, _| {
        let list = |table: &Value| {
            let name = table.get("name").and_then(Value::as_str).unwrap_or_default();
            Ok(query(host, &["--numeric", "list", "table", given.family.0, name])?.trim_end().to_owned())
        };
        tables(host, given.family)?.iter().map(list).collect::<Result<Vec<_>>>()
    };

    /// Everything of a family, as nft's JSON has it.
    "nftables.get_rules_json" GetRulesJson { family: Family, } => |given, host, _| listed(host, "ruleset", given.family);

    /// The lines of the saved rules.
    "nftables.get_saved_rules" GetSavedRules { conf_file: Option<String>, } => |given, host, _| {
        let path = commands::saved_file(host, given.conf_file.as_deref());
        let text = host.read_text(&path)?.ok_or_else(|| error!("there is no {path}").hint("run nftables.save first"))?;
        let lines = text.split_inclusive('\n');
        Ok(lines.filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#')).collect::<Value>())
    };

    /// Writes the rules of all families to a file.
    "nftables.save" Save { filename: Option<String>, _family: Family, }
        => |given, host, _| commands::save(host, given.filename.as_deref());

    /// Whether there is such a table.
    "nftables.check_table" CheckTable { table: String, family: Family, } => |given, host, _| {
        let table = Table::new(given.family, &given.table)?;
        Ok(existence(format!("Table {table}"), table.read(host)?.is_some()))
    };

    /// Whether there is such a chain.
    "nftables.check_chain" CheckChain { table: String = "filter", chain: String, family: Family, } => |given, host, _| {
        let contents = Table::new(given.family, &given.table)?.read(host)?.unwrap_or_default();
        Ok(existence(format!("Chain {}", given.chain), contents.chains.contains_key(&given.chain)))
    };

    /// Whether a chain has a rule with this meaning, and if so its handle.
    "nftables.check" | "nftables.get_rule_handle" Check {
        table: String = "filter", chain: String, rule: String, family: Family,
    } => |given, host, _| {
        let found = handles(host, &Table::new(given.family, &given.table)?, &given.chain, &given.rule)?;
        let mut answer = existence(format!("Rule {}", given.rule), !found.is_empty());
        if let (Value::Map(fields), Some(handle)) = (&mut answer.value, found.first()) {
            fields.set("handle", handle.to_string());
        }
        Ok(answer)
    };

    /// Makes a table.
    "nftables.new_table" NewTable { table: String, family: Family, }
        => |given, host, _| done(host, format!("add table {}", Table::new(given.family, &given.table)?));

    /// Removes a table with all that it holds.
    "nftables.delete_table" DeleteTable { table: String, family: Family, }
        => |given, host, _| done(host, format!("delete table {}", Table::new(given.family, &given.table)?));

    /// Makes a chain.
    "nftables.new_chain" NewChain {
        table: String = "filter", chain: String, table_type: Option<String>, hook: Option<String>,
        priority: Option<String>, family: Family,
    } => |given, host, _| {
        let hook = [&given.table_type, &given.hook, &given.priority].map(Option::as_deref);
        done(host, commands::add_chain(&Table::new(given.family, &given.table)?, &given.chain, hook)?)
    };

    /// Removes a chain.
    "nftables.delete_chain" DeleteChain { table: String = "filter", chain: String, family: Family, } => |given, host, _|
        done(host, format!("delete chain {} {}", Table::new(given.family, &given.table)?, identifier(&given.chain)?));

    /// Adds a rule at the end of a chain, unless it is there.
    "nftables.append" Append { table: String = "filter", chain: String, rule: String, family: Family, }
        => |given, host, _| add(host, &Table::new(given.family, &given.table)?, &given.chain, "add", None, &given.rule);

    /// Adds a rule at the start of a chain, or before the one whose handle is `position`, unless it is there.
    "nftables.insert" Insert {
        table: String = "filter", chain: String, position: Option<u32>, rule: String, family: Family,
    } => |given, host, _| {
        let before = given.position.filter(|handle| *handle != 0);
        add(host, &Table::new(given.family, &given.table)?, &given.chain, "insert", before, &given.rule)
    };

    /// Removes a rule, given whole or by its handle.
    "nftables.delete" Delete {
        table: String, chain: String, position: Option<u32>, rule: Option<String>, family: Family,
    } => |given, host, _| {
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
    };

    /// Removes every rule of a chain, or of the whole table.
    "nftables.flush" Flush { table: String = "filter", chain: String = "", family: Family, } => |given, host, _| {
        let chain = Some(given.chain.as_str()).filter(|chain| !chain.is_empty());
        done(host, commands::flush(&Table::new(given.family, &given.table)?, chain)?)
    };

    /// What a base chain does with packets that no rule decides.
    "nftables.get_policy" GetPolicy { table: String = "filter", chain: String, family: Family, } => |given, host, _| {
        let mut contents = Table::new(given.family, &given.table)?.read(host)?.unwrap_or_default();
        Ok(contents.chains.swap_remove(&given.chain).and_then(|chain| chain.policy))
    };

    /// Sets a base chain's policy.
    "nftables.set_policy" SetPolicy { table: String = "filter", chain: String, policy: String, family: Family, } => |given, host, _| {
        let table = Table::new(given.family, &given.table)?;
        nftables::run(host, &commands::set_policy(&table, &given.chain, &given.policy)?).map(|()| true)
    };
}

fn listed(host: &Reader, what: &str, family: Family) -> Result<Vec<Value>> {
    let answer = json::loads(&query(host, &["--json", "--numeric", "list", what, family.0])?)?;
    Ok(answer.get("nftables").map(|items| items.one_or_many().to_vec()).unwrap_or_default())
}

fn tables(host: &Reader, family: Family) -> Result<Vec<Value>> {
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
    nftables::run(host, &script).map(|()| answer(true, format!("Done: {script}")))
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
