//! As much of SFTP, version 3, as it takes to put a file on a host whose shell cannot take one.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use super::Failure;
use super::bootstrap::{MAX_NOISE, SLOWEST_BYTES_PER_SECOND};
use super::connection::{Connection, Service};
use super::remote::{Remote, excerpt};
use crate::error::{Result, error};

const INIT: u8 = 1;
const OPEN: u8 = 3;
const CLOSE: u8 = 4;
const WRITE: u8 = 6;
const REMOVE: u8 = 13;
const MAKE_FOLDER: u8 = 14;
const EXTENDED: u8 = 200;
const STATUS: u8 = 101;
const HANDLE: u8 = 102;

const VERSION: [u8; 4] = 3_u32.to_be_bytes();
/// Write, create, and fail if the file is there.
const NEW_FILE: [u8; 4] = 0x2a_u32.to_be_bytes();
const NO_ATTRIBUTES: [u8; 4] = [0; 4];
/// Old servers for Windows fail on larger writes.
const WRITE_BYTES: usize = 32_000;
const MAX_REPLY_BYTES: u32 = 64 << 10;

/// A request's type, and all that follows its number.
type Request = (u8, Vec<u8>);

/// A handle, which is empty for a plain success; or the server's complaint.
type Reply = std::result::Result<Vec<u8>, String>;

pub(super) struct Sftp {
    remote: Remote,
    patience: Duration,
}

fn string(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let bytes = bytes.as_ref();
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

impl Sftp {
    pub async fn open(connection: &Connection) -> Result<Self, Failure> {
        let mut remote = connection.open(Service::Sftp).await?;
        let greet = async {
            remote.stdin.write_all(&string([&[INIT][..], &VERSION].concat())).await.ok()?;
            // The server starts through the default shell, whose profile may print first.
            let mut heard = Vec::new();
            while heard.len() < MAX_NOISE as usize {
                heard.push(remote.stdout.read_u8().await.ok()?);
                if let [.., 0, 0, high, low, 2, 0, 0, 0, 3] = heard[..] {
                    let mut extensions =
                        vec![0; usize::from(u16::from_be_bytes([high, low])).checked_sub(5)?];
                    return remote.stdout.read_exact(&mut extensions).await.ok();
                }
            }
            None
        };
        if let Ok(Some(_)) = timeout(connection.timeout, greet).await {
            return Ok(Self { remote, patience: connection.timeout });
        }
        let mut failure = remote.outcome.failure("SFTP did not start", &[]).await;
        failure.error = failure.error.hint("keep the line `Subsystem sftp sftp-server.exe` in sshd_config");
        Err(failure)
    }

    /// Makes `folder` if its parent is there. The file gets its name only when it is whole.
    pub async fn put(&mut self, folder: &str, name: &str, content: &[u8]) -> Result<(), Failure> {
        let path = format!("{folder}/{name}");
        let part = format!("{path}.{:08x}", fastrand::u32(..));
        let failed =
            |why| error!("cannot write {path} on the host: {why}").hint("check its disk, or set `thin_dir`");
        let make_folder = (MAKE_FOLDER, [&string(folder)[..], &NO_ATTRIBUTES].concat());
        let open = (OPEN, [&string(&part)[..], &NEW_FILE, &NO_ATTRIBUTES].concat());
        let handle = string(self.ask(vec![make_folder, open]).await?.remove(1).map_err(failed)?);

        let writes = content.chunks(WRITE_BYTES).zip((0_u64..).step_by(WRITE_BYTES));
        let writes =
            writes.map(|(chunk, at)| (WRITE, [&handle[..], &at.to_be_bytes(), &string(chunk)].concat()));
        let flush = (EXTENDED, [&string("fsync@openssh.com")[..], &handle].concat());
        let mut replies = self.ask(writes.chain([flush, (CLOSE, handle.clone())]).collect()).await?;
        // Not every server can flush.
        drop(replies.remove(replies.len() - 2));
        let flaw = replies.into_iter().find_map(Reply::err);

        // The rename fails if another run has just put the same file there and started it, which is as good.
        let rename = (EXTENDED, ["posix-rename@openssh.com", &part, &path].map(string).concat());
        let rename = flaw.is_none().then_some(rename);
        self.ask(rename.into_iter().chain([(REMOVE, string(&part))]).collect()).await?;
        flaw.map_or(Ok(()), |why| Err(failed(why).into()))
    }

    /// Whether the file was there and has gone.
    pub async fn remove(&mut self, path: &str) -> Result<bool, Failure> {
        Ok(self.ask(vec![(REMOVE, string(path))]).await?.iter().all(Reply::is_ok))
    }

    /// Sends them all without waiting, and gives a reply for each.
    async fn ask(&mut self, requests: Vec<Request>) -> Result<Vec<Reply>, Failure> {
        let mut bytes = Vec::new();
        for ((kind, body), number) in requests.iter().zip(0_u32..) {
            bytes.extend(string([&[*kind][..], &number.to_be_bytes(), body].concat()));
        }
        let Remote { stdin, stdout, outcome } = &mut self.remote;
        let exchange = async {
            stdin.write_all(&bytes).await.ok()?;
            let mut replies = vec![Err("it did not answer".to_owned()); requests.len()];
            for _ in &requests {
                let length = stdout.read_u32().await.ok().filter(|length| *length <= MAX_REPLY_BYTES)?;
                let mut packet = vec![0; length as usize];
                stdout.read_exact(&mut packet).await.ok()?;
                let (number, reply) = read_reply(&packet)?;
                *replies.get_mut(number)? = reply;
            }
            Some(replies)
        };
        let limit = self.patience + Duration::from_secs(bytes.len() as u64 / SLOWEST_BYTES_PER_SECOND);
        match timeout(limit, exchange).await {
            Ok(Some(replies)) => Ok(replies),
            _ => Err(outcome.failure("SFTP broke off", &[]).await),
        }
    }
}

fn read_reply(packet: &[u8]) -> Option<(usize, Reply)> {
    let number = |bytes: &[u8]| Some(u32::from_be_bytes(*bytes.first_chunk()?) as usize);
    let text = |bytes: &[u8]| Some(bytes.get(4..)?.get(..number(bytes)?)?.to_vec());
    let body = packet.get(5..)?;
    let reply = match (packet[0], number(body)?) {
        (HANDLE, _) => Ok(text(body)?),
        (STATUS, 0) => Ok(Vec::new()),
        (STATUS, _) => Err(excerpt(&text(&body[4..]).unwrap_or_default())),
        _ => return None,
    };
    Some((number(&packet[1..])?, reply))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_is_cut_short_is_refused() {
        let packet = [&[HANDLE, 0, 0, 0, 7][..], &string("ab")].concat();
        assert_eq!(read_reply(&packet), Some((7, Ok(b"ab".into()))));
        assert!((0..packet.len()).all(|length| read_reply(&packet[..length]).is_none()));
    }
}
