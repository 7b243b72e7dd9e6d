//! Making a container, and telling how one differs from what would be made.

use super::attachments::{Attachments, require_network};
use super::engine::{Engine, place, pull};
use super::settings::Settings;
use crate::contract::old_and_new;
use crate::error::Result;
use crate::system::socket_http::escaped;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// All that makes a container.
pub(super) struct Recipe {
    pub engine: Engine,
    pub name: String,
    image: String,
    pub settings: Settings,
    pub networks: Attachments,
}

impl Recipe {
    /// The arguments are judged first, so that a mistake in them does not wait for the engine.
    pub fn new(host: &Reader, name: &str, image: &str, settings: &Map, networks: &[Value]) -> Result<Self> {
        let (settings, networks) = (Settings::from_arguments(settings)?, Attachments::parse(networks)?);
        Ok(Self { engine: Engine::find(host)?, name: name.into(), image: image.into(), settings, networks })
    }

    /// The old container goes only once the engine has accepted the new one.
    pub fn make(&self, host: &Writer, shutdown_timeout: Option<u32>) -> Result<String> {
        let Self { engine, name, image, .. } = self;
        // The engine would miss a network only when the container starts.
        let is_network = |mode: &&str| !["", "default"].contains(mode) && !mode.contains(':');
        let own = self.settings.get("HostConfig:NetworkMode").as_str().filter(is_network).map(String::from);
        own.into_iter().chain(self.networks.names()).try_for_each(|it| require_network(engine, host, &it))?;
        if engine.image_id(host, image)?.is_none() {
            pull(host, image)?;
        }
        let replaces = engine.inspect(host, "containers", name)?.is_some();
        let first_name =
            if replaces { format!("{name}-brine-{:08x}", fastrand::u32(..)) } else { name.clone() };
        let path = format!("/containers/create?name={}", escaped(&first_name));
        let id = engine.post(host, &path, self.settings.request(image))?.get("Id").map(Value::to_string);
        let id = id.unwrap_or(first_name);
        let finish = || {
            self.networks.make(engine, host, &id)?;
            if replaces {
                engine.remove_container(host, name, shutdown_timeout)?;
            }
            Ok(())
        };
        finish().or_else(|cause| engine.delete(host, &place("containers", &id)).and(Err(cause)))?;
        if replaces {
            engine.control(host, &id, &format!("rename?name={}", escaped(name)))?;
        }
        Ok(id)
    }

    pub fn differences(&self, host: &Reader, container: &Map) -> Result<Map> {
        let image = self.engine.inspect(host, "images", &self.image)?.unwrap_or_default();
        if image.get("Id") != container.get("Image") {
            let new = image.get("Id").cloned().unwrap_or_else(|| Value::from(&self.image));
            return Ok(map! { "image" => old_and_new(container.get("Image"), new) });
        }
        let info = self.engine.get(host, "/info")?.as_map().cloned().unwrap_or_default();
        Ok(self.settings.differences(container, &image, &info))
    }
}
