//! The settings of a federation upstream.

use super::broker::UPSTREAM;
use crate::arguments::arguments;
use crate::value::{Map, Value, map};

arguments! {
    /// Ensures that a federation upstream of the default virtual host has exactly these settings.
    pub(crate) struct Upstream {
        /// The upstream.
        name: String,
        /// The AMQP URI of the other broker, or a list of them.
        uri: Value,
        /// How many messages may be unacknowledged.
        prefetch_count: Option<i64>,
        /// Seconds before it connects again.
        reconnect_delay: Option<i64>,
        /// `on-confirm`, `on-publish` or `no-ack`.
        ack_mode: Option<String>,
        /// Pass on the validated user id.
        trust_user_id: Option<bool>,
        /// The upstream exchange.
        exchange: Option<String>,
        /// How many links a message may cross.
        max_hops: Option<i64>,
        /// Milliseconds until the upstream queue expires.
        expires: Option<i64>,
        /// Milliseconds that a message lives in the upstream queue.
        message_ttl: Option<i64>,
        /// The upstream queue's `x-ha-policy`.
        ha_policy: Option<String>,
        /// The upstream queue.
        queue: Option<String>,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    }
}

impl Upstream {
    pub fn settings(&self) -> Map {
        let mut settings = map! {
            "uri" => &self.uri,
            "prefetch-count" => self.prefetch_count,
            "reconnect-delay" => self.reconnect_delay,
            "ack-mode" => self.ack_mode.as_ref(),
            "trust-user-id" => self.trust_user_id,
            "exchange" => self.exchange.as_ref(),
            "max-hops" => self.max_hops,
            "expires" => self.expires,
            "message-ttl" => self.message_ttl,
            "ha-policy" => self.ha_policy.as_ref(),
            "queue" => self.queue.as_ref(),
        };
        settings.retain(|_, value| value.is_truthy());
        settings
    }

    pub fn definitions(&self) -> Map {
        let parameter = map! { "vhost" => "/", "component" => UPSTREAM, "name" => &self.name, "value" => self.settings() };
        map! { "parameters" => vec![parameter] }
    }
}
