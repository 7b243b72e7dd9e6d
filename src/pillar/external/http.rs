//! `http_json` and `http_yaml`: what a web service answers.

use super::{Compiler, Sourced, from_source};
use crate::arguments::{Arguments, Call, arguments};
use crate::error::{Result, error};
use crate::tree::web::{self, Trust};
use crate::value::{Map, Value, json};

arguments! {
    /// Pillar from the answer to a GET request.
    struct Query {
        /// `%s` stands for the host's id.
        url: String,
        /// Replace each `<grain>` in the URL.
        with_grains: bool = false,
        /// Further headers.
        header_dict: Option<Map>,
        /// For basic authentication.
        username: Option<String>,
        /// For basic authentication.
        password: Option<String>,
    }
    lacks: auth
}

pub(super) fn json(compiler: &mut Compiler, call: Call, _: &Map) -> Result<Sourced> {
    from_source("http_json", json::loads(&fetch(compiler, call)?)?)
}

pub(super) fn yaml(compiler: &mut Compiler, call: Call, _: &Map) -> Result<Sourced> {
    from_source("http_yaml", crate::yaml::load(&fetch(compiler, call)?, "the answer to http_yaml")?.value)
}

fn fetch(compiler: &Compiler, call: Call) -> Result<String> {
    let query = Query::bind(call)?;
    let mut url = query.url.replace("%s", &web::path_segment(compiler.host.id())?);
    while let Some((before, name, after)) = placeholder(&url).filter(|_| query.with_grains) {
        let Some(value) = compiler.grain_at(name)?.filter(Value::is_truthy) else {
            return Err(error!("the host has no grain '{name}' for the URL").hint("set it in the roster"));
        };
        url = format!("{before}{}{after}", web::path_segment(&value.to_string())?);
    }
    let given = query.header_dict.into_iter().flatten();
    let mut headers: Vec<_> = given.map(|(name, value)| (name.to_string(), value.to_string())).collect();
    if let Some(user) = &query.username {
        headers.push(("Authorization".into(), web::basic_auth(user, &query.password.unwrap_or_default())));
    }
    web::Client::new(&Trust::Public, headers)?.request(&url, None)?.successful()
}

fn placeholder(url: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = url.split_once('<')?;
    rest.split_once('>').map(|(name, after)| (before, name, after))
}
