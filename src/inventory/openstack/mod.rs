//! The servers of an OpenStack project.

mod clouds;
mod identity;

use std::collections::{HashMap, HashSet};

use camino::Utf8Path;

use super::cloud::Machine;
use super::{Entry, MAX_HOSTS, Roster};
use crate::error::{Place, Result, error};
use crate::tree::Config;
use crate::tree::web::{Client, path_segment};
use crate::value::{Value, json, map};
use clouds::Cloud;

/// The first version of the compute API that lists tags.
const WITH_TAGS: (&str, &str) = ("X-OpenStack-Nova-API-Version", "2.26");

pub(super) fn read(config: &Config, file: Option<&Utf8Path>) -> Result<Roster> {
    let cloud = Cloud::find(config, file)?;
    let place = Place::new(format!("the OpenStack cloud '{}'", cloud.name), 0);
    let servers = list(&cloud).map_err(|error| error.during(&place))?;
    if servers.is_empty() {
        return Err(error!("{place} has no servers").hint("check the project and the region"));
    }
    let mut bearers = HashMap::<_, usize>::new();
    servers.iter().for_each(|(_, server)| *bearers.entry(text(server, "name")).or_default() += 1);
    let entry = |(region, server): &(String, Value)| -> Result<Entry> {
        let id = match text(server, "name") {
            "" => text(server, "id").to_owned(),
            name if bearers.get(name) == Some(&1) => name.to_owned(),
            shared => format!("{shared}-{}", text(server, "id")),
        };
        Ok(Entry { id, settings: machine(region, server).settings(config)?, place: Some(place.clone()) })
    };
    servers.iter().map(entry).collect()
}

/// Every server, with its region.
fn list(cloud: &Cloud) -> Result<Vec<(String, Value)>> {
    let session = identity::log_in(cloud)?;
    let mut servers = Vec::new();
    for (region, url) in session.compute {
        let headers = [("X-Auth-Token", session.token.as_str()), ("Accept", "application/json"), WITH_TAGS];
        let client =
            Client::new(&cloud.trust()?, headers.map(|(name, value)| (name.into(), value.into())).into())?;
        servers.extend(all_pages(client, &url)?.into_iter().map(|server| (region.clone(), server)));
    }
    Ok(servers)
}

fn all_pages(mut client: Client, endpoint: &str) -> Result<Vec<Value>> {
    let first = format!("{}/servers/detail", endpoint.trim_end_matches('/'));
    let (mut url, mut servers, mut seen) = (first.clone(), Vec::new(), HashSet::new());
    loop {
        let mut answer = client.request(&url, None)?;
        if answer.status == 406 {
            client.headers.retain(|(name, _)| name != WITH_TAGS.0);
            answer = client.request(&url, None)?;
        }
        let page = json::loads(&answer.successful()?).map_err(|error| error.during(&first))?;
        let listed = page.get("servers").and_then(Value::as_list);
        let listed = listed.ok_or_else(|| error!("{first} lists no `servers`").hint("check the catalog"))?;
        if !listed.iter().all(|server| seen.insert(text(server, "id").to_owned())) || seen.len() > MAX_HOSTS {
            return Err(error!("{first} repeats a server, or lists over {MAX_HOSTS}").hint("try again"));
        }
        servers.extend_from_slice(listed);
        let links = page.get("servers_links").and_then(Value::as_list).unwrap_or_default();
        // The link itself is not followed: behind a proxy it names another address, which would get the token.
        match listed.last().filter(|_| links.iter().any(|link| text(link, "rel") == "next")) {
            Some(last) => url = format!("{first}?marker={}", path_segment(text(last, "id"))?),
            None => return Ok(servers),
        }
    }
}

fn machine(region: &str, server: &Value) -> Machine {
    let mut machine = Machine::default();
    let networks = server.get("addresses").and_then(Value::as_map).into_iter().flatten();
    for address in networks.flat_map(|(_, addresses)| addresses.one_or_many()) {
        let is_floating = text(address, "OS-EXT-IPS:type") == "floating";
        (if is_floating { &mut machine.public } else { &mut machine.private })
            .push(text(address, "addr").into());
    }
    machine.public.extend(["accessIPv4", "accessIPv6"].map(|key| text(server, key).to_owned()));
    machine.label("metadata", &server.get("metadata").into());
    machine.label("tags", &server.get("tags").into());
    let about = map! {
        "id" => server.get("id"),
        "name" => server.get("name"),
        "status" => server.get("status"),
        "region" => region,
        "availability_zone" => server.get("OS-EXT-AZ:availability_zone"),
    };
    machine.grains.set("openstack", about);
    machine
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value.get(key).and_then(Value::as_str).unwrap_or_default()
}
