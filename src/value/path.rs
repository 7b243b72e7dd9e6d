//! Look-ups by a key path such as `nginx:servers:0`.

use super::{Map, Value};

impl Map {
    /// Follows `path` through nested dictionaries and lists, as `pillar.get` and `grains.get` do.
    pub fn traverse(&self, path: &str, delimiter: &str) -> Option<&Value> {
        let mut steps = path.split(delimiter);
        let first = self.step(steps.next()?)?;
        steps.try_fold(first, Value::step)
    }

    /// YAML may have made a number, a boolean or `None` of the key that the path spells out.
    fn step(&self, key: &str) -> Option<&Value> {
        self.get(key).or_else(|| match key {
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
                self.get(&Value::Bool(true))
            }
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
                self.get(&Value::Bool(false))
            }
            "null" | "Null" | "NULL" | "~" | "None" => self.get(&Value::None),
            _ => self.get(&key.parse().map(Value::Int).or_else(|_| key.parse().map(Value::Float)).ok()?),
        })
    }
}

impl Value {
    /// As [`Map::traverse`], from any value.
    pub fn traverse(&self, path: &str, delimiter: &str) -> Option<&Value> {
        path.split(delimiter).try_fold(self, Value::step)
    }

    fn step(&self, key: &str) -> Option<&Value> {
        match self {
            Self::Map(entries) => entries.step(key),
            Self::List(items) => {
                let index = key.parse::<i64>().ok();
                let wanted = index.map_or_else(|| Value::from(key), Value::Int);
                // A dictionary inside the list that has the key wins over a position.
                let embedded = items.iter().find_map(|item| item.as_map()?.get(&wanted));
                embedded.or_else(|| {
                    let from_start = index.map(|at| if at < 0 { at + items.len() as i64 } else { at })?;
                    items.get(usize::try_from(from_start).ok()?)
                })
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::value::{Value, map};

    #[test]
    fn paths_cross_lists_and_typed_keys() {
        let data = map! { "a" => vec![Value::from("x"), map! { "b" => map! { 80 => "http" } }.into()] };
        assert_eq!(data.traverse("a:0", ":"), Some(&"x".into()));
        assert_eq!(data.traverse("a:-2", ":"), Some(&"x".into()));
        assert_eq!(data.traverse("a/b/80", "/"), Some(&"http".into()));
        assert_eq!(data.traverse("a:0:x", ":"), None);
    }

    #[test]
    fn keys_are_found_as_yaml_spells_them() {
        let data = map! { true => 1, false => 2, Value::None => 3, "yes" => 4 };
        let found = ["on", "NO", "null", "None", "yes", "oN"].map(|key| data.traverse(key, ":")?.as_int());
        assert_eq!(found, [Some(1), Some(2), Some(3), Some(3), Some(4), None]);
    }
}
