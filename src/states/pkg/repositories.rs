//! The arguments that choose where packages come from.

use crate::arguments::{NonEmpty, arguments};
use crate::system::packages::Options;

arguments! {
    pub(super) struct Repositories {
        /// Another name of `fromrepo`.
        repo: NonEmpty<String>,
        /// dnf and yum: repositories to use as well.
        enablerepo: Vec<String>,
        /// dnf and yum: repositories to leave out.
        disablerepo: Vec<String>,
        /// dnf and yum: whose excludes do not count: `all`, `main` or a repository.
        disableexcludes: Vec<String>,
        /// dnf and yum: settings for this transaction, each as `name=value`.
        setopt: Vec<String>,
    }
}

impl Repositories {
    /// As in Salt, a repository that is both disabled and enabled is used.
    pub fn options(&self, fromrepo: &NonEmpty<String>) -> Options {
        let lists = [
            ("disablerepo", &self.disablerepo),
            ("enablerepo", &self.enablerepo),
            ("disableexcludes", &self.disableexcludes),
        ];
        let lists = lists.into_iter().map(|(name, list)| (name, list.join(",")));
        let settings = self.setopt.iter().map(|setting| ("setopt", setting.clone()));
        Options {
            from_repo: fromrepo.0.clone().or(self.repo.0.clone()),
            dnf: lists.filter(|(_, list)| !list.is_empty()).chain(settings).collect(),
            ..Options::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::{Arguments, Call};
    use crate::value::map;

    #[test]
    fn each_setting_is_an_option_and_fromrepo_wins_over_repo() {
        let given = map! { "repo" => "old", "setopt" => vec!["a=1", "b=2"] };
        let given = Repositories::bind(Call::named(given)).unwrap();
        let options = given.options(&NonEmpty(None));
        assert_eq!(options.dnf, [("setopt", "a=1".to_owned()), ("setopt", "b=2".to_owned())]);
        assert_eq!(options.from_repo.unwrap(), "old");
        assert_eq!(given.options(&NonEmpty(Some("new".into()))).from_repo.unwrap(), "new");
    }
}
