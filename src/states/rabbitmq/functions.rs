//! `rabbitmq.*`

use std::sync::Arc;

use super::broker::{
    Broker, Definitions, UPSTREAM, has_password, new_user, permission, policy, split_tags, tags_of,
    with_password,
};
use super::upstream::Upstream;
use crate::arguments::{Arguments, Call};
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::Writer;
use crate::value::{Map, Value, json, map};

functions! {
    /// The users, each with its tags.
    "rabbitmq.list_users" Users {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => list_users(given, host);

    /// Whether a user exists.
    "rabbitmq.user_exists" UserExists {
        /// The user.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => user_exists(given, host);

    /// Adds a user.
    "rabbitmq.add_user" AddUser {
        /// The user.
        name: String,
        /// Its password. Without one it cannot log in by password.
        password: Option<String>,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => add_user(given, host);

    /// Removes a user.
    "rabbitmq.delete_user" DeleteUser {
        /// The user.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => delete_user(given, host);

    /// Changes a user's password.
    "rabbitmq.change_password" ChangePassword {
        /// The user.
        name: String,
        /// The new password.
        password: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => change_password(given, host);

    /// Removes a user's password.
    "rabbitmq.clear_password" ClearPassword {
        /// The user.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => clear_password(given, host);

    /// Whether a user of the internal database has this password.
    "rabbitmq.check_password" CheckPassword {
        /// The user.
        name: String,
        /// The password.
        password: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => check_password(given, host);

    /// Replaces a user's tags.
    "rabbitmq.set_user_tags" SetTags {
        /// The user.
        name: String,
        /// The tags.
        tags: Vec<String>,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => set_user_tags(given, host);

    /// The names of the virtual hosts.
    "rabbitmq.list_vhosts" Vhosts {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => list_vhosts(given, host);

    /// Whether a virtual host exists.
    "rabbitmq.vhost_exists" VhostExists {
        /// The virtual host.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => vhost_exists(given, host);

    /// Adds a virtual host.
    "rabbitmq.add_vhost" AddVhost {
        /// The virtual host.
        vhost: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => add_vhost(given, host);

    /// Removes a virtual host, with all that it holds.
    "rabbitmq.delete_vhost" DeleteVhost {
        /// The virtual host.
        vhost: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => delete_vhost(given, host);

    /// Sets a user's permissions in a virtual host.
    "rabbitmq.set_permissions" SetPermissions {
        /// The virtual host.
        vhost: String,
        /// The user.
        user: String,
        /// What it may configure.
        conf: String = ".*",
        /// What it may write to.
        write: String = ".*",
        /// What it may read.
        read: String = ".*",
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => set_permissions(given, host);

    /// The permissions in a virtual host, by user.
    "rabbitmq.list_permissions" Permissions {
        /// The virtual host.
        vhost: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => list_permissions(given, host);

    /// A user's permissions, by virtual host.
    "rabbitmq.list_user_permissions" UserPermissions {
        /// The user.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => list_user_permissions(given, host);

    /// The policies of a virtual host, under its name.
    "rabbitmq.list_policies" Policies {
        /// The virtual host.
        vhost: String = "/",
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => list_policies(given, host);

    /// Whether a policy exists.
    "rabbitmq.policy_exists" PolicyExists {
        /// The virtual host.
        vhost: String,
        /// The policy.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => policy_exists(given, host);

    /// Adds or replaces a policy.
    "rabbitmq.set_policy" SetPolicy {
        /// The virtual host.
        vhost: String,
        /// The policy.
        name: String,
        /// A regular expression for the names that it applies to.
        pattern: String,
        /// A dictionary, or JSON for one.
        definition: Value,
        /// The highest of the matching policies applies.
        priority: i64 = 0,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
        /// `queues`, `exchanges` or `all`.
        apply_to: String = "all",
    } => set_policy(given, host);

    /// Removes a policy.
    "rabbitmq.delete_policy" DeletePolicy {
        /// The virtual host.
        vhost: String,
        /// The policy.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => delete_policy(given, host);

    /// The federation upstreams, each as JSON.
    "rabbitmq.list_upstreams" Upstreams {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => list_upstreams(given, host);

    /// Whether a federation upstream exists.
    "rabbitmq.upstream_exists" UpstreamExists {
        /// The upstream.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => upstream_exists(given, host);

    /// Adds or replaces a federation upstream.
    "rabbitmq.set_upstream" SetUpstream {
        /// The name, the URI and so on, by position.
        * words,
        /// The arguments of the state `rabbitmq_upstream.present`.
        .. settings,
    } => set_upstream(given, host);

    /// Removes a federation upstream.
    "rabbitmq.delete_upstream" DeleteUpstream {
        /// The upstream.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => delete_upstream(given, host);
}

fn list_users(given: Users, host: &Writer) -> Result<impl Reply> {
    let all = definitions(host, given.runas)?;
    Ok(all.select("users", &[]).into_iter().map(|user| (user.get("name"), tags_of(user))).collect::<Map>())
}

fn user_exists(given: UserExists, host: &Writer) -> Result<impl Reply> {
    Ok(definitions(host, given.runas)?.named("users", &given.name).is_some())
}

fn add_user(given: AddUser, host: &Writer) -> Result<impl Reply> {
    if definitions(host, given.runas.clone())?.named("users", &given.name).is_some() {
        return Err(error!("the user {} exists already", given.name).hint("use rabbitmq.change_password"));
    }
    import(host, given.runas, "users", new_user(&given.name, given.password.as_deref())).map(told("Added"))
}

fn delete_user(given: DeleteUser, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["delete_user"], &[&given.name]).map(told("Deleted"))
}

fn change_password(given: ChangePassword, host: &Writer) -> Result<impl Reply> {
    let user = with_password(user(host, given.runas.clone(), &given.name)?, Some(&given.password));
    import(host, given.runas, "users", user).map(told("Password Changed"))
}

fn clear_password(given: ClearPassword, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["clear_password"], &[&given.name]).map(told("Password Cleared"))
}

fn check_password(given: CheckPassword, host: &Writer) -> Result<impl Reply> {
    let (all, password) = (definitions(host, given.runas)?, &given.password);
    // A user with no password cannot log in with an empty one.
    Ok(!password.is_empty()
        && all.named("users", &given.name).is_some_and(|user| has_password(user, password)))
}

fn set_user_tags(given: SetTags, host: &Writer) -> Result<impl Reply> {
    let mut user = user(host, given.runas.clone(), &given.name)?;
    user.set("tags", split_tags(&given.tags).join(","));
    import(host, given.runas, "users", user).map(told("Tag(s) set"))
}

fn list_vhosts(given: Vhosts, host: &Writer) -> Result<impl Reply> {
    Ok(definitions(host, given.runas)?
        .select("vhosts", &[])
        .into_iter()
        .map(|it| it.get("name"))
        .collect::<Value>())
}

fn vhost_exists(given: VhostExists, host: &Writer) -> Result<impl Reply> {
    Ok(definitions(host, given.runas)?.named("vhosts", &given.name).is_some())
}

fn add_vhost(given: AddVhost, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["add_vhost"], &[&given.vhost]).map(told("Added"))
}

fn delete_vhost(given: DeleteVhost, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["delete_vhost"], &[&given.vhost]).map(told("Deleted"))
}

fn set_permissions(given: SetPermissions, host: &Writer) -> Result<impl Reply> {
    let permission = permission(&given.vhost, &given.user, [&given.conf, &given.write, &given.read]);
    import(host, given.runas, "permissions", permission).map(told("Permissions Set"))
}

fn list_permissions(given: Permissions, host: &Writer) -> Result<impl Reply> {
    Ok(definitions(host, given.runas)?.permissions("vhost", &given.vhost, "user"))
}

fn list_user_permissions(given: UserPermissions, host: &Writer) -> Result<impl Reply> {
    Ok(definitions(host, given.runas)?.permissions("user", &given.name, "vhost"))
}

fn list_policies(given: Policies, host: &Writer) -> Result<impl Reply> {
    let all = definitions(host, given.runas)?;
    let policies = all.select("policies", &[("vhost", &given.vhost)]);
    let by_name: Map = policies.into_iter().map(|it| (it.get("name"), as_listed(it))).collect();
    Ok(if by_name.is_empty() {
        by_name
    } else {
        map! { &given.vhost => by_name }
    })
}

fn policy_exists(given: PolicyExists, host: &Writer) -> Result<impl Reply> {
    Ok(definitions(host, given.runas)?.policy(&given.vhost, &given.name).is_some())
}

fn set_policy(given: SetPolicy, host: &Writer) -> Result<impl Reply> {
    let SetPolicy { vhost, name, pattern, definition, priority, runas, apply_to } = given;
    let policy = policy((&vhost, &name), &pattern, &definition, priority, &apply_to)?;
    import(host, runas, "policies", policy).map(told("Set"))
}

fn delete_policy(given: DeletePolicy, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["clear_policy", &format!("--vhost={}", given.vhost)], &[&given.name])
        .map(told("Deleted"))
}

fn list_upstreams(given: Upstreams, host: &Writer) -> Result<impl Reply> {
    Ok(definitions(host, given.runas)?
        .upstreams()
        .iter()
        .map(|(name, value)| (name, as_json(value)))
        .collect::<Map>())
}

fn upstream_exists(given: UpstreamExists, host: &Writer) -> Result<impl Reply> {
    Ok(definitions(host, given.runas)?.upstreams().contains_key(given.name.as_str()))
}

fn set_upstream(given: SetUpstream, host: &Writer) -> Result<impl Reply> {
    let upstream = Upstream::bind(Call { positional: given.words, named: given.settings })?;
    broker(host, upstream.runas.as_deref())?.import(host, upstream.definitions()).map(|_| true)
}

fn delete_upstream(given: DeleteUpstream, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["clear_parameter"], &[UPSTREAM, &given.name]).map(|_| true)
}

pub(super) fn broker(host: &Writer, runas: Option<&str>) -> Result<Broker> {
    Broker::new(host, runas)
}

fn definitions(host: &Writer, runas: Option<String>) -> Result<Arc<Definitions>> {
    broker(host, runas.as_deref())?.definitions(host)
}

fn user(host: &Writer, runas: Option<String>, name: &str) -> Result<Map> {
    let found = definitions(host, runas)?.named("users", name).cloned();
    found.ok_or_else(|| error!("RabbitMQ has no user {name}").hint("add it first"))
}

pub(super) fn control(
    host: &Writer,
    runas: Option<String>,
    words: &[&str],
    operands: &[&str],
) -> Result<String> {
    let command = broker(host, runas.as_deref())?.command(words, operands);
    Ok(host.execute(&command)?.checked()?.stdout.trim_end().to_owned())
}

fn import(host: &Writer, runas: Option<String>, kind: &str, entry: Map) -> Result<String> {
    broker(host, runas.as_deref())?.import(host, map! { kind => vec![entry] })
}

/// Salt gives what the tool printed under a word for what was done.
pub(super) fn told(deed: &'static str) -> impl Fn(String) -> Map {
    move |printed| map! { deed => printed.trim_end() }
}

fn as_json(value: &Value) -> String {
    let options = json::JsonOptions { separators: Some((",".into(), ":".into())), ..Default::default() };
    json::dumps(value, &options)
}

fn as_listed(policy: &Map) -> Map {
    map! {
        "pattern" => policy.get("pattern"),
        "apply_to" => policy.get("apply-to"),
        "definition" => policy.get("definition").map(as_json),
        "priority" => policy.get("priority").map(Value::to_string),
    }
}
