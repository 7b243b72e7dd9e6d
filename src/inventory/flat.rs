//! Salt's flat roster: one file, rendered with Jinja.

use camino::Utf8PathBuf;

use super::Entry;
use crate::error::{Place, Result, error};
use crate::render::{self, Library};
use crate::value::{Value, map};

pub(super) fn load(library: &Library, controller: &dyn render::Host) -> Result<Vec<Entry>> {
    let config = &library.config;
    let path = config.setting::<Option<Utf8PathBuf>>("roster_file")?;
    let path = path.map_or_else(|| config.dir().join("roster"), |path| crate::tree::expand_home(&path));
    if !path.exists() {
        return Err(error!("there is no roster at {path}")
            .hint("list your hosts in that file, or name another with --roster-file or -c"));
    }
    let data = render::plain_file(library, controller, &path)?;
    let Value::Map(hosts) = &data.value else {
        return Err(error!("the roster is {}, not a dictionary of hosts", data.value.kind())
            .at(Place::new(path, 0))
            .hint("write `ID: ADDRESS`, or `ID:` with `host: ADDRESS` below it"));
    };
    let entry = |(id, settings): (&Value, &Value)| {
        let place = data.place(&[id]);
        if !matches!(id, Value::Str(_) | Value::Int(_)) {
            return Err(error!("YAML reads this host's id as {}", id.kind())
                .at(place)
                .hint("put it in quotes"));
        }
        let settings = match settings {
            Value::Map(settings) => settings.clone(),
            Value::Str(address) => map! { "host" => address },
            Value::None => map! {},
            other => {
                return Err(error!("the roster entry of {id} is {}", other.kind())
                    .at(place)
                    .hint("give an address, or keys such as `host:` and `user:`"));
            }
        };
        // Unknown keys are allowed, as in Salt, but `Host:` would quietly send brine to another machine.
        let is_miscased = |key: &&Value| key.as_str().is_some_and(|key| key != key.to_lowercase());
        if let Some(key) = settings.keys().find(is_miscased) {
            return Err(error!("the roster key `{key}` has capital letters")
                .at(data.place(&[id, key]))
                .hint(format!("write `{}`", key.to_string().to_lowercase())));
        }
        Ok(Entry { id: id.to_string(), settings, place: Some(place) })
    };
    hosts.iter().map(entry).collect()
}
