//! A plan on disk: a line with the version, the plan in MessagePack, and then each file of the tree in turn.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use camino::{Utf8Component, Utf8Path};

use super::{Pass, Plan};
use crate::error::{OrFail, Result, error};
use crate::system::files::Algorithm;
use crate::tree::Roots;
use crate::value::Map;

const MAGIC: &str = "brine-plan ";
/// Version 1 lacks the digests of what a change destroys or reads, and opens as it is.
const VERSION: &str = "2";
const AGE_MAGIC: &[u8] = b"age-encryption.org/";

/// Who can open an encrypted plan.
pub(crate) struct Recipients(Vec<Box<dyn age::Recipient>>);

impl Recipients {
    #[expect(deprecated, reason = "`age-keygen` still makes X25519 keys by default")]
    pub fn parse(keys: &[String]) -> Result<Self> {
        // A secret key given by mistake must not be shown.
        let refusal =
            || error!("--plan-recipient is not an age public key").hint("give one that starts with age1");
        let parse = |key: &str| -> Option<Box<dyn age::Recipient>> {
            match key.parse::<age::x25519::Recipient>() {
                Ok(classic) => Some(Box::new(classic)),
                Err(_) => Some(Box::new(key.parse::<age::pq::Recipient>().ok()?)),
            }
        };
        keys.iter().map(|key| parse(key.trim()).ok_or_else(refusal)).collect::<Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Plan {
    /// Whole or not at all, and readable only by this user.
    pub fn save(&self, path: &Utf8Path, tree: &Roots, recipients: &Recipients) -> Result<()> {
        let failed = || format!("cannot write the plan {path}");
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
        let draft = tempfile::NamedTempFile::new_in(folder).or_fail(failed)?;
        let mut out = BufWriter::new(draft.as_file());
        if recipients.is_empty() {
            self.write(&mut out, tree)?;
        } else {
            let keys = recipients.0.iter().map(|key| &**key);
            let mut sealed = age::Encryptor::with_recipients(keys)
                .or_fail(failed)?
                .wrap_output(&mut out)
                .or_fail(failed)?;
            self.write(&mut sealed, tree)?;
            sealed.finish().or_fail(failed)?;
        }
        out.into_inner().or_fail(failed)?.sync_all().or_fail(failed)?;
        draft.persist(path).map(drop).or_fail(failed)
    }

    fn write(&self, out: &mut dyn Write, tree: &Roots) -> Result<()> {
        let failed = || "cannot write the plan";
        let plan = rmp_serde::to_vec_named(self).or_fail(failed)?;
        let digest = Algorithm::SHA256.digest(&plan[..]).or_fail(failed)?;
        write!(out, "{MAGIC}{VERSION}\n{} {digest}\n", plan.len())
            .and_then(|()| out.write_all(&plan))
            .or_fail(failed)?;
        for stored in &self.files {
            let changed =
                || error!("salt://{} changed while the plan was made", stored.path).hint("run again");
            let file = tree.find(&stored.env, &stored.path)?.ok_or_else(changed)?;
            let source = File::open(&file.location).or_fail(|| format!("cannot read {}", file.location))?;
            if copy(source, out).or_fail(failed)? != hex::encode(stored.blob.sha256) {
                return Err(changed());
            }
        }
        Ok(())
    }

    /// Unpacks the tree's files below `folder`, and gives the plan with the `file_roots` that serve them.
    pub fn open(path: &Utf8Path, identity: Option<&str>, folder: &Utf8Path) -> Result<(Self, Map)> {
        let failed = || format!("cannot read the plan {path}");
        let mut input = BufReader::new(File::open(path).or_fail(failed)?);
        if !input.fill_buf().or_fail(failed)?.starts_with(AGE_MAGIC) {
            return Self::read(&mut input, folder).map_err(|cause| cause.during(failed()));
        }
        let identity = identity.ok_or_else(|| {
            error!("the plan {path} is encrypted")
                .hint("give --plan-identity FILE, or the key in BRINE_PLAN_IDENTITY")
        })?;
        let keys =
            age::IdentityFile::from_buffer(identity.as_bytes()).or_fail(|| "cannot read the age identity")?;
        let keys = keys.into_identities().or_fail(|| "cannot read the age identity")?;
        let sealed = age::Decryptor::new_buffered(input).or_fail(failed)?;
        let opened = sealed.decrypt(keys.iter().map(|key| &**key as &dyn age::Identity)).or_fail(failed);
        let opened = opened.map_err(|cause| cause.hint("give the identity of one of its recipients"))?;
        Self::read(&mut BufReader::new(opened), folder).map_err(|cause| cause.during(failed()))
    }

    fn read(input: &mut dyn BufRead, folder: &Utf8Path) -> Result<(Self, Map)> {
        let damaged = || error!("it is damaged or cut short").hint("make a new plan");
        let mut line = || {
            let mut line = Vec::new();
            let _ = input.take(200).read_until(b'\n', &mut line);
            String::from_utf8_lossy(&line).trim_end().to_owned()
        };
        match line().strip_prefix(MAGIC) {
            Some("1" | VERSION) => {}
            Some(other) => return Err(error!("it has version {other}").hint("use a newer brine")),
            None => return Err(error!("it is not a plan").hint("name a file that --save-plan wrote")),
        }
        let line = line();
        let (length, digest) = line.split_once(' ').ok_or_else(damaged)?;
        let mut bytes = Vec::new();
        if copy(input.take(length.parse().map_err(|_| damaged())?), &mut bytes).ok().as_deref()
            != Some(digest)
        {
            return Err(damaged());
        }
        let plan: Self = rmp_serde::from_slice(&bytes).map_err(|_| damaged())?;
        let points_nowhere = |pass: &Pass| {
            pass.steps.iter().flat_map(|step| &step.requisites).any(|one| one.step >= pass.steps.len())
        };
        if plan.hosts.values().flat_map(|host| &host.passes).any(points_nowhere) {
            return Err(damaged());
        }

        let mut roots = Map::new();
        for stored in &plan.files {
            if !Utf8Path::new(&stored.path).components().all(|part| matches!(part, Utf8Component::Normal(_)))
            {
                return Err(damaged());
            }
            let root = folder.join(hex::encode(&stored.env));
            let path = root.join(&stored.path);
            roots.set(&stored.env, vec![root]);
            let made =
                path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| File::create(&path));
            let digest = made.and_then(|mut file| copy(input.take(stored.blob.size), &mut file));
            if digest.or_fail(|| format!("cannot unpack {}", stored.path))? != hex::encode(stored.blob.sha256)
            {
                return Err(damaged());
            }
        }
        Ok((plan, roots))
    }
}

/// Gives the SHA-256 of what it copied.
fn copy(from: impl Read, to: &mut dyn Write) -> io::Result<String> {
    struct Tee<'a, R>(R, &'a mut dyn Write);

    impl<R: Read> Read for Tee<'_, R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let length = self.0.read(buffer)?;
            self.1.write_all(&buffer[..length]).map(|()| length)
        }
    }
    Algorithm::SHA256.digest(Tee(from, to))
}
