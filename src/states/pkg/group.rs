use super::repositories::Repositories;
use super::{listed, recording};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::old_and_new;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::packages::{Options, Refresh, Wanted};
use crate::value::{Map, map};

arguments! {
    /// Ensures that the mandatory and default packages of a group of dnf's, yum's or pacman's are installed.
    pub(super) struct GroupInstalled {
        /// The group.
        name: String,
        /// Default packages to leave out.
        skip: Vec<String>,
        /// Other packages to install with it.
        include: Vec<String>,
        /// The only repository to use.
        fromrepo: NonEmpty<String>,
        repositories: ..Repositories,
        /// Whether to fetch the repositories' index first; by default once in a run.
        refresh: Option<bool>,
        /// Accept packages that are not signed.
        skip_verify: bool = false,
    }
    lacks: downloadonly, update_holds
}

impl GroupInstalled {
    fn options(&self) -> Options {
        Options { skip_verify: self.skip_verify, ..self.repositories.options(&self.fromrepo) }
    }
}

impl State for GroupInstalled {
    type Change = Vec<Wanted>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Wanted>>> {
        let (manager, options) = (on.host.package_manager()?, self.options());
        let refresh = Refresh { wanted: self.refresh, valid_for: 0 };
        let Some(group) =
            on.host.ask_repositories(refresh, || manager.group(on.host, &self.name, &options))?
        else {
            let comment = "The group's packages cannot be known until the earlier states have run";
            let changes = map! { &self.name => old_and_new("", "installed") };
            return Ok(Verdict::change(Vec::new(), comment, changes).creating([Creation::Unknown]));
        };
        if let Some(name) = self.skip.iter().find(|name| group.mandatory.contains(name)) {
            return Err(error!("{name} is a mandatory package of the group").hint("take it out of `skip`"));
        }
        // Groups list packages that some releases and architectures lack.
        let inventory = on.host.packages()?;
        let mut defaults: Vec<_> =
            group.default.iter().filter(|name| !self.skip.contains(name)).map(String::as_str).collect();
        defaults.retain(|name| inventory.version(name).is_none());
        if !defaults.is_empty() {
            let offers = manager.offers(on.host, &defaults, &options)?;
            defaults.retain(|name| offers.contains_key(*name));
        }
        let names = group.mandatory.iter().chain(&self.include).map(String::as_str).chain(defaults);
        let wanted: Vec<_> =
            names.map(|name| Wanted { name: name.into(), version: None, latest: false }).collect();
        let due: Vec<_> =
            on.host.unmet(&wanted, refresh, &options)?.into_iter().map(|(due, _)| due.clone()).collect();
        if due.is_empty() {
            return Ok(Verdict::in_place("The group is already installed"));
        }
        let changes: Map = due.iter().map(|wanted| (&wanted.name, old_and_new("", "installed"))).collect();
        let comment = format!("These packages would be installed: {}", listed(&changes));
        Ok(Verdict::change(due, comment, changes).creating([Creation::Unknown]))
    }

    fn apply(&self, due: Vec<Wanted>, on: &mut Apply) -> Result<String> {
        recording(on, |host| host.install_packages(&due, Refresh::when(false), &self.options()))?;
        Ok(format!("These packages were installed: {}", listed(&on.changes)))
    }
}
