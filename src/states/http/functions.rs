//! `http.query`: a web request made from the host.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::network::{Request, Url};
use crate::value::{Map, Value, json, map};
use crate::yaml;

functions! {
    /// Makes a web request with the host's curl or wget, and returns `body`, or `error` if it failed.
    "http.query" Query {
        /// The URL.
        url: String,
        /// The method.
        method: String = "GET",
        /// Parameters to add to the URL.
        params: Option<Map>,
        /// The request's body: text, or a dictionary to send as a form.
        data: Option<Value>,
        /// Headers by name.
        header_dict: Option<Map>,
        /// Headers, each as `Name: value`.
        header_list: Vec<String>,
        /// The user for basic authentication.
        username: Option<String>,
        /// That user's password.
        password: String = "",
        /// Add the parsed body as `dict`.
        decode: bool = false,
        /// `json`, `yaml`, `plain`, or `auto` to go by the content type.
        decode_type: String = "auto",
        /// Add the status code as `status`.
        status: bool = false,
        /// Add the answer's headers as `headers`.
        headers: bool = false,
        /// Add the body again as `text`.
        text: bool = false,
        /// Check the server's certificate.
        verify_ssl: Option<bool>,
        /// A file of certificate authorities on the host.
        ca_bundle: Option<String>,
        /// Treat a status outside 200 to 299 as an `error`.
        raise_error: bool = true,
        /// The `User-Agent` header.
        agent: Option<String>,
        /// No effect: the request is always made by curl or wget.
        _backend: Option<String>,
    } lacks(
        data_file, header_file, auth, cookies, persist_session, data_render, header_render, template_dict,
        cert, text_out, headers_out, decode_out, stream, formdata, opts
    ) => query(given, host);
}

fn query(query: Query, host: &Reader) -> Result<impl Reply> {
    query.answer(host)
}

impl Query {
    fn request(&self) -> Result<Request> {
        let mut url = self.url.clone();
        if let Some(params) = self.params.as_ref().filter(|params| !params.is_empty()) {
            url = format!("{url}{}{}", if url.contains('?') { '&' } else { '?' }, form(params));
        }
        let named = self.header_dict.iter().flatten().map(|(name, value)| format!("{name}: {value}"));
        let agent = self.agent.iter().map(|agent| format!("User-Agent: {agent}"));
        let body = self.data.as_ref().map(|data| data.as_map().map_or_else(|| data.to_string(), form));
        let url = Url::parse(&url, self.verify_ssl != Some(false)).filter(|url| !url.is_ftp());
        let url = url.ok_or_else(|| {
            error!("the URL is not a web address").hint("start it with https:// or http://")
        })?;
        Ok(Request {
            url,
            method: Some(self.method.to_uppercase()).filter(|method| method != "GET" || body.is_some()),
            headers: named.chain(self.header_list.iter().cloned()).chain(agent).collect(),
            body,
            credentials: self.username.as_ref().map(|user| format!("{user}:{}", self.password)),
            ca_bundle: self.ca_bundle.clone(),
        })
    }

    fn answer(&self, host: &Reader) -> Result<Map> {
        let response = host.http(&self.request()?)?;
        let body = String::from_utf8_lossy(&response.body).into_owned();
        let status = match response.status {
            Err(cause) if self.status => return Ok(map! { "status" => 0, "error" => cause.to_string() }),
            Err(cause) => return Ok(map! { "error" => cause.to_string() }),
            Ok(status) if self.raise_error && !(200..300).contains(&status) => {
                return Ok(map! { "status" => status, "error" => format!("HTTP {status}"), "body" => body });
            }
            Ok(status) => status,
        };
        let mut answer = map! { "body" => &body };
        let content_type =
            response.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        let format = match &*self.decode_type {
            "auto" => {
                let content_type = content_type.map_or("json", |(_, value)| value);
                ["xml", "json", "yaml"]
                    .into_iter()
                    .find(|name| content_type.contains(name))
                    .unwrap_or("plain")
            }
            named => named,
        };
        match format {
            _ if !self.decode => {}
            "json" => answer.set("dict", json::loads(&body)?),
            "yaml" => answer.set("dict", yaml::load(&body, "the answer")?.value),
            "plain" => answer.set("text", &body),
            other => {
                return Err(
                    error!("brine cannot decode {other}").hint("set `decode_type` to json, yaml or plain")
                );
            }
        }
        if self.status {
            answer.set("status", status);
        }
        if self.headers {
            answer.set("headers", response.headers.into_iter().collect::<Map>());
        }
        if self.text {
            answer.set("text", body);
        }
        Ok(answer)
    }
}

/// As Python's `urlencode`.
fn form(fields: &Map) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~').remove(b' ');
    let encode =
        |value: &Value| utf8_percent_encode(&value.to_string(), RESERVED).to_string().replace(' ', "+");
    Vec::from_iter(fields.iter().map(|(name, value)| format!("{}={}", encode(name), encode(value)))).join("&")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_is_encoded_as_python_does() {
        assert_eq!(form(&map! { "a b" => "я+&~", "n" => 1 }), "a+b=%D1%8F%2B%26~&n=1");
    }
}
