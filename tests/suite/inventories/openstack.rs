//! OpenStack, played by a server written from the references of the Identity and Compute APIs.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use super::{column, list, listing, tree};
use crate::harness::{Fleet, Kind, Outcome};

const TOKEN: &str = "gAAAA-token";
const PAGE: usize = 2;

/// Returns its address. The region `north` has `servers`, and `south` an old Nova with one server.
fn start_cloud(servers: Vec<Value>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let own = url.clone();
    std::thread::spawn(move || listener.incoming().for_each(|client| serve(client.unwrap(), &own, &servers)));
    url
}

fn serve(mut client: TcpStream, url: &str, servers: &[Value]) {
    let mut reader = BufReader::new(&client);
    let mut lines = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let request = lines.next().unwrap();
    let headers: HashMap<_, _> = lines
        .map(|line| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned())).unwrap()
        })
        .collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let wants_tags = headers.get("x-openstack-nova-api-version").is_some_and(|version| version == "2.26");

    let target = request.trim_end_matches(" HTTP/1.1");
    let (status, answer) = match target.split_once("?marker=").unwrap_or((target, "")) {
        ("POST /identity/v3/auth/tokens", _) => log_in(&serde_json::from_slice(&body).unwrap(), url),
        _ if headers.get("x-auth-token").is_none_or(|token| token != TOKEN) => (401, json!({})),
        ("GET /north/v2.1/servers/detail", marker) if wants_tags => page(servers, marker),
        ("GET /south/v2.1/servers/detail", _) if wants_tags => (406, json!({})),
        ("GET /south/v2.1/servers/detail", marker) => page(&[server("9", "far", "10.0.9.9")], marker),
        _ => (404, json!({})),
    };
    let token = if status == 201 { format!("X-Subject-Token: {TOKEN}\r\n") } else { String::new() };
    let answer = answer.to_string();
    let length = answer.len();
    write!(
        client,
        "HTTP/1.1 {status} X\r\n{token}Content-Length: {length}\r\nConnection: close\r\n\r\n{answer}"
    )
    .unwrap();
}

fn log_in(request: &Value, url: &str) -> (u16, Value) {
    let user = json!({"name": "оператор", "domain": {"name": "corp"}, "password": "012345"});
    let accepted = [
        json!({
            "identity": {"methods": ["password"], "password": {"user": user}},
            "scope": {"project": {"name": "shop", "domain": {"id": "default"}}},
        }),
        json!({"identity": {
            "methods": ["application_credential"],
            "application_credential": {"id": "c1", "secret": "hunter22"},
        }}),
    ];
    let endpoint = |interface, region, path| json!({"interface": interface, "region": region, "url": format!("{url}/{path}")});
    let compute = [
        endpoint("public", "north", "north/v2.1"),
        endpoint("internal", "north", "hidden"),
        endpoint("public", "south", "south/v2.1/"),
    ];
    let catalog = json!([
        {"type": "compute", "endpoints": compute},
        {"type": "image", "endpoints": [endpoint("public", "north", "image")]},
    ]);
    if accepted.contains(&request["auth"]) {
        (201, json!({"token": {"catalog": catalog}}))
    } else {
        (401, json!({}))
    }
}

/// A full page has a link to the next, even if that is empty.
fn page(servers: &[Value], marker: &str) -> (u16, Value) {
    let start = servers.iter().position(|server| server["id"] == marker).map_or(0, |at| at + 1);
    let listed = &servers[start..servers.len().min(start + PAGE)];
    let mut page = json!({"servers": listed});
    if listed.len() == PAGE {
        page["servers_links"] = json!([{"rel": "next", "href": "/as-the-server-behind-the-proxy-sees-it"}]);
    }
    (200, page)
}

fn server(id: &str, name: &str, fixed: &str) -> Value {
    let addresses = json!({"inner": [{"addr": fixed, "version": 4, "OS-EXT-IPS:type": "fixed"}]});
    json!({"id": id, "name": name, "status": "ACTIVE", "accessIPv4": "", "metadata": {}, "addresses": addresses})
}

fn credential(url: &str) -> String {
    format!(
        "clouds:\n  only:\n    auth_type: v3applicationcredential\n    region_name: north\n    auth:\n      \
         auth_url: {url}/identity/v3/\n      application_credential_id: c1\n      project_name: shop\n"
    )
}

#[test]
fn every_page_of_every_region_is_listed_with_floating_addresses_first() {
    let mut web = server("1", "web", "10.0.0.1");
    web["addresses"]["outer"] = json!([{"addr": "192.0.2.1", "version": 4, "OS-EXT-IPS:type": "floating"}]);
    web["tags"] = json!(["blue"]);
    let building = json!({"id": "4", "name": "unborn", "status": "BUILD", "addresses": {}});
    let url =
        start_cloud(vec![web, server("2", "twin", "10.0.0.2"), server("3", "twin", "10.0.0.3"), building]);
    let tree = tree(&[]);
    let log_in = |password| {
        let mut command = listing(&tree, &["--roster=openstack", "-l", "trace"]);
        command.env("OS_AUTH_URL", format!("{url}/identity")).env("OS_PASSWORD", password);
        command.envs([
            ("OS_USERNAME", "оператор"),
            ("OS_USER_DOMAIN_NAME", "corp"),
            ("OS_PROJECT_NAME", "shop"),
        ]);
        Outcome::of(&mut command).never_says(password).never_says(TOKEN)
    };
    let hosts = log_in("012345").succeeds().json();
    assert_eq!(
        column(&hosts, "host"),
        json!({"web": "192.0.2.1", "twin-2": "10.0.0.2", "twin-3": "10.0.0.3", "unborn": null, "far": "10.0.9.9"})
    );
    assert_eq!(
        [&hosts["web"]["grains"]["tags"][0], &hosts["far"]["grains"]["openstack"]["region"]],
        ["blue", "south"]
    );
    log_in("not-it").exits(64).says("status 401").says("check the credentials");
}

#[test]
fn clouds_yaml_is_read_with_its_secrets_beside_it() {
    let url = start_cloud(vec![server("1", "web", "10.0.0.1")]);
    let tree = tree(&[("clouds.yaml", &credential(&url))]);
    let run = |variables: &[(&str, &str)]| {
        Outcome::of(listing(&tree, &["--roster=openstack"]).envs(variables.to_vec()))
    };
    run(&[]).exits(64).says("`application_credential_secret` is not set");
    run(&[("OS_APPLICATION_CREDENTIAL_SECRET", "hunter22")]).succeeds().says("10.0.0.1").never_says("far");
    tree.write("secure.yaml", "clouds: {only: {auth: {application_credential_secret: hunter22}}, other: {}}");
    run(&[]).exits(64).says("set OS_CLOUD to one of: only, other");
    run(&[("OS_CLOUD", "only"), ("OS_REGION_NAME", "south")]).succeeds().says("far").never_says("10.0.0.1");
    run(&[("OS_CLOUD", "only"), ("OS_REGION_NAME", "west")]).exits(64).says("use one of: north, south");
    tree.write("bad.yaml", "clouds:\n  a: {auth: {password: hunter22}\n  b: 1\n");
    list(&tree, &["--roster=openstack=bad.yaml"]).exits(64).says("bad.yaml:").never_says("hunter22");
}

#[test]
fn a_role_in_a_servers_metadata_drives_targeting_and_pillar() {
    let fleet = Fleet::new(1, Kind::Plain);
    let host = &fleet.hosts[0];
    let mut servers =
        vec![server("1", "web", &host.address()), json!({"id": "2", "name": "db", "addresses": {}})];
    (servers[0]["metadata"], servers[1]["metadata"]) = (json!({"role": "shop"}), json!({"role": "db"}));
    let (port, key, known) = (host.port(), host.key(), host.known_hosts());
    let tree = tree(&[
        (
            "master",
            &format!("roster: openstack\nssh_port: {port}\nssh_priv: {key:?}\nknown_hosts_file: {known:?}"),
        ),
        (
            "clouds.yaml",
            &(credential(&start_cloud(servers)) + "      application_credential_secret: hunter22\n"),
        ),
        ("pillar/top.sls", "base: {'G@role:shop': [shop]}"),
        ("pillar/shop.sls", "sells: salt"),
    ]);
    let answer = tree.brine(&["--out=json", "-G", "role:shop", "pillar.get", "sells"]).succeeds();
    assert_eq!(answer.json(), json!({"web": "salt"}));
}
