//! A login that shares nothing with an open connection, to learn whether the next run would get in.

use std::time::{Duration, Instant};

use super::ssh_connection::{Refusal, Setback};
use super::{Failure, Login, Network, Streams, openssh};

/// An sshd that is restarting or busy gets this long.
const PATIENCE: Duration = Duration::from_secs(20);
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the five seconds that sshd holds a failed login against its source.
const AFTER_DENIAL: Duration = Duration::from_secs(6);
/// Longer than the second that it holds against a connection that does not log in.
const AFTER_SILENCE: Duration = Duration::from_millis(1200);

impl Network {
    /// `usual` is how long the run's first login took. An interrupted run still needs the answer.
    pub fn log_in_anew(&self, login: &Login, first: &Login, usual: Duration) -> Result<Streams, Failure> {
        let (mut endpoint, timeout) = (self.endpoint(login)?, SHORTEST_TIMEOUT.max(usual.saturating_mul(3)));
        if let Some(endpoint) = &mut endpoint {
            // The open connection holds their ports.
            endpoint.forwards.clear();
            endpoint.timeout = endpoint.timeout.min(timeout);
        }
        // The first helper is still running from that folder, and wipes it when it ends.
        let user = |login: &Login| match self.endpoint(login) {
            Ok(Some(endpoint)) => Some(endpoint.user),
            _ => login.settings.iter().find(|setting| setting.is("User")).map(|user| user.text.clone()),
        };
        let is_same_user = user(first) == user(login);
        let login = Login { wipe: login.wipe && !is_same_user, ..login.clone() };
        // faillock locks an account after three wrong passwords, and fail2ban bans after five of anything.
        let mut denials_left = if login.sudo_password.is_some() { 2 } else { 3 };
        let clock = Instant::now();
        loop {
            let started = self.runtime.block_on(async {
                let connection = match &endpoint {
                    Some(endpoint) => self.dialer.connect_once(endpoint).await.map(Into::into),
                    None => openssh::connect_anew(&login, &self.configs, timeout).await,
                };
                let connection = connection
                    .map_err(|Refusal { setback, error }| (setback, Failure::unreachable(error)))?;
                self.start_helper_on(connection, &login).await.map_err(|failure| {
                    (if failure.unreachable { Setback::Dropped } else { Setback::Denied }, failure)
                })
            });
            let (pause, failure) = match started {
                Ok((streams, _)) => return Ok(streams),
                Err((Setback::NotUp | Setback::Dropped, failure)) => (AFTER_SILENCE, failure),
                Err((_, failure)) => {
                    denials_left -= 1;
                    (AFTER_DENIAL, failure)
                }
            };
            if denials_left == 0 || clock.elapsed() > PATIENCE {
                return Err(failure);
            }
            log::info!("{}; trying again", failure.error.message());
            std::thread::sleep(pause);
        }
    }
}
