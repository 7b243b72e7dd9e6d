//! `docker_image.*`

use super::engine::{Engine, place, pull, with_tag};
use crate::arguments::{NonEmpty, Source, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::states::file::source::Payload;
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::{Map, Value, map};

arguments! {
    /// Ensures that an image is on the host, by pulling, building or loading it.
    pub(super) struct Present {
        /// The image.
        name: String,
        /// Its tag; by default the one in `name`, or `latest`.
        tag: NonEmpty<String>,
        /// Build it from this directory on the host.
        build: NonEmpty<String>,
        /// Load it from this archive: a path, or a `salt://` or web address.
        load: Source<NonEmpty<String>>,
        /// Pull, build or load it even if it is there. It is a change only if another image results.
        force: bool = false,
        /// The Dockerfile's path within `build`.
        dockerfile: NonEmpty<String>,
        /// Values for the Dockerfile's `ARG`s.
        buildargs: Map = Map::new(),
        /// With False, build without the cache.
        cache: bool = true,
        /// No effect: brine waits for as long as the engine takes.
        _client_timeout: Option<Value>,
    }
    lacks: sls, base, pillar, pillarenv, insecure_registry
}

impl Present {
    fn image(&self) -> String {
        with_tag(&self.name, self.tag.0.as_deref())
    }

    fn verdict(&self, host: &Reader, force: bool) -> Result<Verdict<Option<String>>> {
        if self.build.0.is_some() && self.load.0.is_some() {
            return Err(error!("`build` cannot be used with `load`").hint("keep one"));
        }
        let image = self.image();
        let old = match Engine::find(host) {
            Ok(engine) => engine.image_id(host, &image)?,
            Err(cause) => return Err(cause),
        };
        if old.is_some() && !force {
            return Ok(Verdict::in_place(format!("Image {image} is there")));
        }
        let changes = map! { &image => old_and_new(old.clone(), "known at apply") };
        Ok(Verdict::change(old, format!("Image {image} would be {}", self.deed()), changes))
    }

    fn deed(&self) -> &'static str {
        match (&self.build.0, &self.load.0) {
            (Some(_), _) => "built",
            (_, Some(_)) => "loaded",
            _ => "pulled",
        }
    }

    fn obtain(&self, on: &Apply) -> Result<()> {
        let (image, docker) = (self.image(), Command::new("docker"));
        if let Some(folder) = &self.build.0 {
            // Named alone, a build argument is taken from the environment, and so stays out of argv.
            let arguments = self.buildargs.iter().map(|(name, value)| (name.to_string(), value.to_string()));
            let build = (docker.args(["build", "--quiet", "--tag", &image]).cwd(folder))
                .args(self.dockerfile.0.iter().flat_map(|file| ["--file", file]))
                .args((!self.cache).then_some("--no-cache"))
                .args(arguments.clone().map(|(name, _)| format!("--build-arg={name}")))
                .envs(arguments);
            return on.host.execute(&build.arg("."))?.checked().map(drop);
        }
        let Some(source) = &self.load.0 else { return pull(on.host, &image) };
        let archive = Payload::at(on.host, on.run, source, None)?.on_disk(on.host, on.run, "")?;
        let said = on
            .host
            .execute(&docker.clone().args(["load", "--quiet", "--input", archive.path.as_str()]))?
            .checked()?;
        let loaded: Vec<_> = said.stdout.lines().filter_map(|line| Some(line.split_once(": ")?.1)).collect();
        match loaded[..] {
            [only] if only != image => {
                on.host.execute(&docker.args(["tag", "--", only, &image]))?.checked().map(drop)
            }
            _ => Ok(()),
        }
    }
}

impl State for Present {
    /// The image's id before.
    type Change = Option<String>;

    const REACTS: bool = true;

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        self.verdict(on.host, self.force)
    }

    fn react(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        self.verdict(on.host, true)
    }

    fn apply(&self, old: Self::Change, on: &mut Apply) -> Result<String> {
        let (image, deed) = (self.image(), self.deed());
        self.obtain(on)?;
        let new = Engine::find(on.host)?.image_id(on.host, &image)?;
        if new.is_none() {
            return Err(error!("what was {deed} is not called {image}").hint("check `name` and `tag`"));
        }
        if new == old {
            return Ok(format!("Image {image} was {deed}, and is the same"));
        }
        on.changed(&image, old_and_new(old, new));
        Ok(format!("Image {image} was {deed}"))
    }
}

arguments! {
    /// Ensures that images are not on the host.
    pub(super) struct Absent {
        /// The image: its name, or at least 12 digits of its id.
        name: String,
        /// Several, in place of `name`.
        images: Vec<String>,
        /// Remove them even if a stopped container uses them.
        force: bool = false,
    }
}

/// Fewer digits stay a name, or else `db` would stand for any image whose id starts so.
fn id_or_tagged(name: &str) -> String {
    let is_id = name.len() >= 12 && name.bytes().all(|digit| digit.is_ascii_hexdigit());
    if is_id { name.to_owned() } else { with_tag(name, None) }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let names = if self.images.is_empty() { std::slice::from_ref(&self.name) } else { &self.images };
        let (engine, mut plan) = (Engine::find(host)?, Steps::new(format!("Image {}", names.join(", "))));
        for name in names.iter().map(|name| id_or_tagged(name)) {
            let Some(id) = engine.image_id(host, &name)? else { continue };
            let (engine, path) = (engine.clone(), format!("{}?force={}", place("images", &name), self.force));
            plan = plan.step("removed", map! { name => old_and_new(id, ()) }, move |host| {
                engine.delete(host, &path)
            });
        }
        plan.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_gets_no_tag() {
        let spelt = ["0123456789ab", "sha256:0123456789ab", "db"].map(id_or_tagged);
        assert_eq!(spelt, ["0123456789ab", "sha256:0123456789ab", "db:latest"]);
    }
}
