//! Which source of grains wins over which.

use crate::value::Map;
#[cfg(feature = "controller")]
use crate::value::Value;

/// A host's grains by their source. Each wins over those before it.
pub(crate) struct Layers<'a> {
    pub core: &'a Map,
    /// From the tree's `_grains`, where those are known.
    pub python: Option<&'a Map>,
    /// The grains file.
    pub stored: &'a Map,
    /// From the roster and the configuration.
    pub given: &'a Map,
}

impl<'a> Layers<'a> {
    fn weakest_first(&self) -> impl DoubleEndedIterator<Item = &'a Map> {
        [Some(self.core), self.python, Some(self.stored), Some(self.given)].into_iter().flatten()
    }

    #[cfg(feature = "controller")]
    pub fn get(&self, name: &str) -> Option<&'a Value> {
        self.weakest_first().rev().find_map(|layer| layer.get(name))
    }

    pub fn merged(&self) -> Map {
        let mut all = Map::new();
        self.weakest_first().for_each(|layer| all.extend(layer.clone()));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn one_grain_and_all_grains_agree_on_the_winner() {
        let core = map! { "a" => 0, "b" => 0, "c" => 0, "d" => 0 };
        let python = map! { "b" => 1, "c" => 1, "d" => 1 };
        let (stored, given) = (map! { "c" => 2, "d" => 2 }, map! { "d" => 3 });
        let layers = Layers { core: &core, python: Some(&python), stored: &stored, given: &given };
        let merged = layers.merged();
        assert_eq!(merged, map! { "a" => 0, "b" => 1, "c" => 2, "d" => 3 });
        assert!(["a", "b", "c", "d", "e"].iter().all(|name| layers.get(name) == merged.get(*name)));
    }
}
