//! The targets that one rendered top file holds.

use super::{Entry, Purpose, Rendered, Request, Sls};
use crate::arguments::FromValue;
use crate::error::{Error, Result, error};
use crate::value::Value;

/// One file's targets, and the files that it includes.
pub(super) fn read(request: Request, env: &str, file: &Rendered) -> Result<(Vec<Entry>, Vec<Sls>)> {
    let reader = Reader { request, file };
    let (mut entries, mut includes) = (Vec::new(), Vec::new());
    for (section, body) in reader.dictionary(&file.value, &[], "environments")? {
        if section.as_str() == Some("include") {
            for name in body.one_or_many() {
                includes.push(reader.sls(env, name, &[section])?);
            }
        } else {
            entries.extend(reader.targets(&section.to_string(), body, &[section])?);
        }
    }
    Ok((entries, includes))
}

struct Reader<'a> {
    request: Request<'a>,
    file: &'a Rendered<'a>,
}

impl Reader<'_> {
    fn malformed(&self, wanted: &str, found: &Value, path: &[&Value]) -> Error {
        error!("the top file needs {wanted} here, not {}", found.kind())
            .at((self.file.place)(path))
            .hint("write an environment, then a target, then a list: base: {'web*': [nginx]}")
    }

    /// A section that Jinja has left empty holds nothing.
    fn dictionary<'v>(
        &self,
        value: &'v Value,
        path: &[&Value],
        of: &str,
    ) -> Result<Vec<(&'v Value, &'v Value)>> {
        match value {
            Value::Map(entries) => Ok(entries.iter().collect()),
            Value::None => Ok(Vec::new()),
            other => Err(self.malformed(&format!("a dictionary of {of}"), other, path)),
        }
    }

    fn sls(&self, env: &str, name: &Value, path: &[&Value]) -> Result<Sls> {
        match name {
            Value::Str(_) | Value::Int(_) if name.as_str() != Some("") => {
                Ok(Sls { env: env.into(), name: name.to_string(), place: (self.file.place)(path) })
            }
            other => Err(self.malformed("the name of an SLS", other, path)),
        }
    }

    fn targets(&self, env: &str, body: &Value, path: &[&Value]) -> Result<Vec<Entry>> {
        let targets = self.dictionary(body, path, "targets")?.into_iter();
        targets.map(|(target, items)| self.entry(env, target, items, &[path, &[target]].concat())).collect()
    }

    fn entry(&self, env: &str, target: &Value, items: &Value, path: &[&Value]) -> Result<Entry> {
        let mut entry = Entry {
            env: env.into(),
            target: target.to_string(),
            matcher: None,
            place: (self.file.place)(path),

            ignore_missing: false,
            sls: Vec::new(),
            order: 0,
        };
        if items.as_map().is_some() {
            return Err(self.malformed("a list of SLS names", items, path));
        }
        for (index, item) in items.one_or_many().iter().enumerate() {
            let index = Value::from(index);
            let path = [path, &[&index]].concat();
            match item {
                Value::Map(options) => {
                    for (name, value) in options {
                        self.option(&mut entry, name, value, &[&path[..], &[name]].concat())?;
                    }
                }
                Value::None => {}
                name => entry.sls.push(self.sls(env, name, &path)?),
            }
        }
        Ok(entry)
    }

    /// `env_order`, if it is set, leaves out the environments that it does not list.
    fn may_borrow_from(&self, env: &str) -> bool {
        let order = self.request.config.get("env_order").map(Value::one_or_many).unwrap_or_default();
        self.request.roots.serves(env)
            && (env == "base" || order.is_empty() || order.contains(&Value::from(env)))
    }

    fn option(&self, entry: &mut Entry, name: &Value, value: &Value, path: &[&Value]) -> Result<()> {
        let for_states = self.request.purpose == Purpose::States;
        let placed = |error: Error| error.during(format_args!("'{name}'")).at((self.file.place)(path));
        match name.to_string().as_str() {
            "match" => entry.matcher = Some(String::from_value(value.clone()).map_err(placed)?),
            "order" => entry.order = i64::from_value(value.clone()).unwrap_or(0),
            "ignore_missing" => entry.ignore_missing = bool::from_value(value.clone()).map_err(placed)?,
            "subfilter" => {
                return Err(placed(error!("this is not supported").hint("join the targets with 'and'")));
            }
            env if for_states && self.may_borrow_from(env) => entry.sls.push(self.sls(env, value, path)?),
            // Salt passes over an environment that it does not have, and so over a misspelt option.
            other => {
                if let Some(meant) = crate::error::closest(other, ["match", "ignore_missing"]) {
                    return Err(placed(
                        error!("this is not an option").hint(format!("did you mean '{meant}'?")),
                    ));
                }
            }
        }
        Ok(())
    }
}
