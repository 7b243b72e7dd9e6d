//! What happens to each targeted host, from connecting to its result.

mod compile;
mod depot;
mod fleet;
mod here;
mod hints;
mod history;
mod inspect;
mod job;
mod link;
mod look_ahead;
mod member;
mod memo;
mod passes;
mod python_grains;
mod schedule;
mod serve_job;
mod view;
mod walk;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use here::Here;
pub(crate) use inspect::{Drawing, Inspection, Offline, Topic};
pub(crate) use job::Job;
pub(crate) use member::Reach;
pub(crate) use schedule::RENDER_STACK_BYTES;

use crate::error::{Result, error};
use crate::inventory::{Entry, Target};
use crate::render::Library;
use crate::report::{Body, Event, HostReport, Reporter};
use crate::transport::Network;
use crate::tree::{Config, Matcher};
use fleet::{Fleet, Peer, Round};
use member::Member;

/// One job on one roster.
pub(crate) struct Rollout<'a> {
    library: &'a Library,
    reporter: &'a Reporter,
    here: &'a Here,
    job: Job,
    reach: Reach,
    settings: Settings,
    members: Vec<Member>,
    fleet: Fleet,
    network: OnceLock<Result<Network>>,
    interrupted: AtomicBool,
}

struct Settings {
    max_procs: usize,
    max_passes: usize,
    failhard: bool,
    show_secrets: bool,
    /// Hosts that answers about the fleet may leave out.
    allow_missing: Vec<String>,
}

impl Settings {
    fn read(config: &Config) -> Result<Self> {
        let count = |key, default| match config.setting::<Option<u32>>(key)?.unwrap_or(default) {
            0 => Err(config.blame(key, error!("it cannot be 0").hint("give 1 or more"))),
            count => Ok(count as usize),
        };
        let flag = |key| config.setting::<Option<bool>>(key).map(Option::unwrap_or_default);
        Ok(Self {
            max_procs: count("ssh_max_procs", 25)?,
            max_passes: count("max_passes", 5)?,
            failhard: flag("failhard")?,
            show_secrets: flag("show_secrets")?,
            allow_missing: config.setting("allow_missing")?,
        })
    }
}

impl<'a> Rollout<'a> {
    pub fn new(
        library: &'a Library,
        reporter: &'a Reporter,
        here: &'a Here,
        roster: &[Entry],
        reach: Reach,
        job: Job,
    ) -> Result<Self> {
        Ok(Self {
            library,
            reporter,
            here,
            job,
            settings: Settings::read(&library.config)?,
            members: roster
                .iter()
                .map(|entry| Member::new(entry, &library.config, &reach))
                .collect::<Result<_>>()?,
            reach,
            fleet: Fleet::default(),
            network: OnceLock::new(),
            interrupted: AtomicBool::new(false),
        })
    }

    /// Chooses the hosts to work on. One that cannot be reached to decide is reported, not skipped.
    pub fn aim(&self, target: &Target, matcher: &Matcher) -> Result<()> {
        let decide = |member: &Member| matcher.matches(&Peer::new(self, member, Round::Settled));
        let may_wait = matcher.reads_grains() || matcher.reads_pillar();
        let width = if may_wait { self.settings.max_procs } else { 1 };
        let verdicts = schedule::map_in_parallel(&self.members, width, decide);
        // Answers about the fleet depend on who is targeted.
        self.fleet.forget();

        let concerned = self.members.iter().zip(&verdicts).filter(|(_, verdict)| **verdict != Ok(false));
        let concerned: Vec<_> = concerned.map(|(member, _)| member.id.as_str()).collect();
        if concerned.is_empty() {
            return Err(target.nothing_matched(self.members.iter().map(|member| member.id.as_str())));
        }
        self.reporter.tell(Event::Targeted(concerned.len()));
        self.reporter.tell(Event::Expecting(&concerned));
        for (member, verdict) in self.members.iter().zip(verdicts) {
            match verdict {
                Ok(matches) => member.targeted.store(matches, Ordering::Relaxed),
                Err(error) => {
                    let errors = vec![error.during("cannot tell whether the target matches")];
                    self.report(member, HostReport::failed(&member.id, errors));
                }
            }
        }
        Ok(())
    }

    pub fn aim_at_all(&self) {
        self.members.iter().for_each(|member| member.targeted.store(true, Ordering::Relaxed));
        self.reporter.tell(Event::Targeted(self.members.len()));
    }

    /// Does the job on every targeted host. Connections stay open to the end, since any host may be asked about.
    pub fn run(&self) {
        let targeted: Vec<_> = self.members.iter().filter(|member| member.is_targeted()).collect();
        schedule::take_turns(&targeted, self.settings.max_procs, |member, turn| {
            let report = match self.is_interrupted() {
                true => HostReport::new(&member.id, Body::Skipped),
                false => self.serve(member, turn),
            };
            member.release_lock();
            self.report(member, report);
        });
        self.members.iter().for_each(Member::close);
    }

    /// Starts no more hosts and no more states.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::SeqCst);
        self.network.get().into_iter().flatten().for_each(Network::interrupt);
        self.members.iter().for_each(Member::stop);
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    fn network(&self) -> Result<&Network> {
        self.network.get_or_init(Network::new).as_ref().map_err(Clone::clone)
    }

    fn working(&self, member: &Member, task: &str) {
        let task = member.secrets().mask(task);
        log::debug!("{}: {task}", member.id);
        self.reporter.tell(Event::Working { host: &member.id, task: &task });
    }

    fn report(&self, member: &Member, mut report: HostReport) {
        if matches!(report.body, Body::Nothing) && member.is_unreachable() {
            report.body = Body::Unreachable;
        }
        if matches!(self.reach, Reach::Local) {
            // What salt-call calls its one host.
            report.id = "local".into();
        }
        report.warnings.extend(member.take_warnings());
        self.learn_decrypted(member);
        member.secrets().mask_report(&mut report);
        self.reporter.tell(Event::Finished(report));
    }

    fn learn_decrypted(&self, member: &Member) {
        if !self.settings.show_secrets {
            member.secrets().learn(self.library.secrets());
        }
    }
}
