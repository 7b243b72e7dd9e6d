//! Logging in to Keystone, version 3.

use super::clouds::Cloud;
use super::text;
use crate::error::{Result, error};
use crate::tree::web::Client;
use crate::value::json::{self, JsonOptions};
use crate::value::{Map, Value, map};

pub(super) struct Session {
    pub token: String,
    /// The compute service of each chosen region: its name and address.
    pub compute: Vec<(String, String)>,
}

pub(super) fn log_in(cloud: &Cloud) -> Result<Session> {
    let base = required(cloud, "auth_url")?;
    let url = format!("{}/v3/auth/tokens", base.trim_end_matches('/').trim_end_matches("/v3"));
    let body = json::dumps(&map! { "auth" => request(cloud)? }.into(), &JsonOptions::default());
    let client = Client::new(&cloud.trust()?, vec![("Content-Type".into(), "application/json".into())])?;
    let answer = client.request(&url, Some(&body))?;
    let token = answer.header("X-Subject-Token");
    let granted = json::loads(&answer.successful()?);
    let (Some(token), Ok(granted)) = (token, granted) else {
        return Err(error!("`auth_url` gave no token").hint("give the address of Keystone"));
    };
    Ok(Session { token, compute: compute_endpoints(cloud, &granted)? })
}

fn request(cloud: &Cloud) -> Result<Map> {
    let has_credential = cloud.text(&["application_credential_secret"]).is_some();
    let usual = if has_credential { "applicationcredential" } else { "password" };
    let kind = cloud.text(&["auth_type"]).unwrap_or_else(|| usual.into());
    let (method, proof) = match kind.trim_start_matches("v3") {
        "password" => {
            let mut user = user(cloud)?;
            user.set("password", required(cloud, "password")?);
            ("password", map! { "user" => user })
        }
        "applicationcredential" => {
            let mut credential = match cloud.text(&["application_credential_name"]) {
                Some(name) if cloud.text(&["application_credential_id"]).is_none() => {
                    map! { "name" => name, "user" => user(cloud)? }
                }
                _ => map! { "id" => required(cloud, "application_credential_id")? },
            };
            credential.set("secret", required(cloud, "application_credential_secret")?);
            ("application_credential", credential)
        }
        "token" => ("token", map! { "id" => required(cloud, "token")? }),
        _ => {
            return Err(error!("brine cannot log in by '{kind}'")
                .hint("use an application credential, a password or a token"));
        }
    };
    let mut request = map! { "identity" => map! { "methods" => vec![method], method => proof } };
    // An application credential has its project already, and Keystone refuses another.
    if let Some(project) = project(cloud).filter(|_| method != "application_credential") {
        request.set("scope", map! { "project" => project });
    }
    Ok(request)
}

fn user(cloud: &Cloud) -> Result<Map> {
    Ok(match cloud.text(&["user_id"]) {
        Some(id) => map! { "id" => id },
        None => map! { "name" => required(cloud, "username")?, "domain" => domain(cloud, "user") },
    })
}

fn project(cloud: &Cloud) -> Option<Map> {
    let by_name = || {
        Some(
            map! { "name" => cloud.text(&["project_name", "tenant_name"])?, "domain" => domain(cloud, "project") },
        )
    };
    cloud.text(&["project_id", "tenant_id"]).map(|id| map! { "id" => id }).or_else(by_name)
}

fn domain(cloud: &Cloud, owner: &str) -> Map {
    let (own_id, own_name) = (format!("{owner}_domain_id"), format!("{owner}_domain_name"));
    let spellings = [
        ("id", own_id.as_str()),
        ("name", own_name.as_str()),
        ("id", "domain_id"),
        ("name", "domain_name"),
        ("id", "default_domain"),
    ];
    let given = spellings.into_iter().find_map(|(field, key)| Some(map! { field => cloud.text(&[key])? }));
    given.unwrap_or_else(|| map! { "id" => "default" })
}

fn required(cloud: &Cloud, key: &str) -> Result<String> {
    cloud.text(&[key]).ok_or_else(|| {
        error!("`{key}` is not set").hint(match cloud.name.as_str() {
            "envvars" => format!("export OS_{}", key.to_uppercase()),
            _ => "add it under `auth` in clouds.yaml or secure.yaml; brine reads no vendor profiles".into(),
        })
    })
}

fn compute_endpoints(cloud: &Cloud, granted: &Value) -> Result<Vec<(String, String)>> {
    let interface =
        cloud.text(&["compute_interface", "interface", "endpoint_type"]).unwrap_or("public".into());
    let services = granted.traverse("token:catalog", ":").and_then(Value::as_list).unwrap_or_default();
    let offered: indexmap::IndexMap<_, _> = (services.iter())
        .filter(|service| text(service, "type") == "compute")
        .flat_map(|service| service.get("endpoints").and_then(Value::as_list).unwrap_or_default())
        .filter(|endpoint| text(endpoint, "interface") == interface.trim_end_matches("URL"))
        .map(|endpoint| {
            let region = Some(text(endpoint, "region_id")).filter(|id| !id.is_empty());
            (region.unwrap_or(text(endpoint, "region")), text(endpoint, "url"))
        })
        .collect();
    if offered.is_empty() {
        return Err(error!("the catalog has no {interface} compute service")
            .hint("check `interface`, and that a project is named"));
    }
    let all: Vec<String> = offered.keys().map(ToString::to_string).collect();
    let wanted = Some(cloud.regions()).filter(|regions| !regions.is_empty()).unwrap_or_else(|| all.clone());
    let endpoint = |region: String| match offered.get(region.as_str()) {
        Some(url) => Ok((region, url.to_string())),
        None => Err(error!("there is no region '{region}'").hint(format!("use one of: {}", all.join(", ")))),
    };
    wanted.into_iter().map(endpoint).collect()
}
