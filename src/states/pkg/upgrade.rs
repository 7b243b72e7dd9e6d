use super::repositories::Repositories;
use super::{listed, recording};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::old_and_new;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::packages::{Options, Refresh, Wanted};
use crate::value::Map;

arguments! {
    /// Ensures that no upgrade is waiting. Held packages stay as they are.
    pub(super) struct UpToDate {
        /// Fetch the repositories' index first.
        refresh: bool = false,
        /// Do not fetch an index that is younger than this many seconds.
        cache_valid_time: NonEmpty<i64>,
        /// Upgrade only these.
        pkgs: Option<Vec<String>>,
        /// Let the upgrade add and remove packages.
        dist_upgrade: bool = false,
        /// The release to prefer.
        fromrepo: NonEmpty<String>,
        /// Accept packages that are not signed.
        skip_verify: bool = false,
        /// Replace edited configuration files with the packages'.
        force_conf_new: bool = false,
        repositories: ..Repositories,
        /// dnf and yum: packages to leave as they are, perhaps with wildcards.
        exclude: Vec<String>,
        /// dnf and yum: with False, do not replace a package with one that obsoletes it.
        obsoletes: bool = true,
    }
    lacks: force_yes, downloadonly, download_only, allow_downgrades, minimal, security, bugfix,
        advisory, cve, nobest, allowerasing, releasever
}

impl UpToDate {
    fn options(&self) -> Options {
        let Options { mut dnf, from_repo, .. } = self.repositories.options(&self.fromrepo);
        dnf.extend(self.exclude.iter().map(|pattern| ("exclude", pattern.clone())));
        dnf.extend((!self.obsoletes).then(|| ("setopt", "obsoletes=False".into())));
        Options {
            dnf,
            from_repo,
            skip_verify: self.skip_verify,
            new_configuration: self.force_conf_new,
            full_upgrade: self.dist_upgrade,
            ..Options::default()
        }
    }
}

impl State for UpToDate {
    type Change = Vec<Wanted>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Wanted>>> {
        let valid_for = self.cache_valid_time.0.unwrap_or_default();
        let ask = || on.host.package_manager()?.upgrades(on.host, &self.options());
        let Some(mut upgrades) =
            on.host.ask_repositories(Refresh { wanted: Some(self.refresh), valid_for }, ask)?
        else {
            let comment = "The upgrades cannot be known until the earlier states have run";
            return Ok(Verdict::change(Vec::new(), comment, Map::new()).creating([Creation::Unknown]));
        };
        upgrades.retain(|name, _| self.pkgs.as_ref().is_none_or(|pkgs| pkgs.contains(name)));
        if upgrades.is_empty() {
            return Ok(Verdict::in_place("No upgrade is waiting"));
        }
        let inventory = on.host.packages()?;
        let changes: Map = upgrades
            .iter()
            .map(|(name, new)| (name, old_and_new(inventory.shown_version(name), new)))
            .collect();
        let wanted =
            upgrades.keys().map(|name| Wanted { name: name.clone(), version: None, latest: true }).collect();
        let comment = format!("These packages would be upgraded: {}", listed(&changes));
        Ok(Verdict::change(wanted, comment, changes).creating([Creation::Unknown]))
    }

    fn apply(&self, wanted: Vec<Wanted>, on: &mut Apply) -> Result<String> {
        recording(on, |host| match self.pkgs {
            Some(_) => host.install_packages(&wanted, Refresh::when(false), &self.options()),
            None => host.package_manager()?.upgrade(host, &self.options()),
        })?;
        // A manager may pass over an upgrade whose dependencies it cannot meet, and still succeed.
        let mut left = on.host.package_manager()?.upgrades(on.host, &self.options())?;
        left.retain(|name, _| wanted.iter().any(|one| one.name == *name));
        if !left.is_empty() {
            return Err(error!(
                "these upgrades are still waiting: {}",
                Vec::from_iter(left.into_keys()).join(", ")
            )
            .hint("upgrade one by hand to see why, and mend or exclude it"));
        }
        Ok(format!("These packages were upgraded: {}", listed(&on.changes)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::{Arguments, Call};
    use crate::value::map;

    #[test]
    fn what_narrows_an_upgrade_is_passed_on_or_refused() {
        let state =
            UpToDate::bind(Call::named(map! { "disablerepo" => "epel", "exclude" => "kernel*" })).unwrap();
        assert_eq!(
            state.options().dnf,
            [("disablerepo", "epel".to_owned()), ("exclude", "kernel*".to_owned())]
        );
        assert!(UpToDate::bind_loosely(Call::named(map! { "security" => true })).is_err());
    }
}
