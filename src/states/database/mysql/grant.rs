//! Granting and revoking privileges.

use super::privilege::{self, ALL, GRANT_OPTION, Privilege, Privileges, Target};
use super::server::{Connection, Server, account, account_lookup, literal};
use super::user::user_subject;
use crate::arguments::{Arguments, Call, NonEmpty, Signature, arguments};
use crate::contract::steps::{Steps, in_server};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::states::database::cell;
use crate::system::Reader;
use crate::value::{Map, Value, map};

/// The words of `REQUIRE` that take a text, and their columns in `mysql.user`.
const CERTIFICATE_FIELDS: [(&str, &str); 3] =
    [("CIPHER", "ssl_cipher"), ("ISSUER", "x509_issuer"), ("SUBJECT", "x509_subject")];

arguments! {
    /// Grants privileges to an account.
    pub(crate) struct Grant {
        /// What to call it in `changes`.
        name: String,
        /// The privileges, such as `select, insert` or `all`.
        grant: Vec<String>,
        /// `DATABASE.TABLE`, where either may be `*`.
        database: String,
        /// The user.
        user: String,
        /// Where it connects from.
        host: String = "localhost",
        /// Let it pass its privileges on.
        grant_option: bool = false,
        /// Keep `_` in a database's name from standing for any character.
        escape: bool = true,
        /// Take away its other privileges on the same `database`.
        revoke_first: bool = false,
        /// What its connections need: a list of `SSL: True`, `X509: True`, or `CIPHER`, `ISSUER` and `SUBJECT`.
        ssl_option: NonEmpty<Vec<Map>>,
        connection: ..Connection,
    }
}

/// The lines of `SHOW GRANTS`.
pub(super) fn shown(server: &Server, host: &Reader, user: &str, from: &str) -> Result<Vec<String>> {
    let rows = server.rows(host, &format!("SHOW GRANTS FOR {}", account(user, from)))?;
    Ok(rows.iter().flat_map(|row| row.values().map(Value::to_string)).collect())
}

fn listed<'a>(privileges: impl IntoIterator<Item = &'a Privilege>) -> String {
    Vec::from_iter(privileges.into_iter().map(Privilege::to_string)).join(", ")
}

/// The privileges in as few statements' worth as may be: ALL cannot share one.
fn lists(mut privileges: Privileges) -> Vec<String> {
    let all = privileges.remove(&Privilege::whole(ALL)).then(|| ALL.to_owned());
    privileges.retain(|it| all.is_none() || it.name == GRANT_OPTION);
    all.into_iter().chain((!privileges.is_empty()).then(|| listed(&privileges))).collect()
}

impl Grant {
    fn wanted(&self) -> Result<(Target, Privileges)> {
        let target = Target::parse(&self.database).ok_or_else(|| {
            error!("`database` is '{}', not DATABASE.TABLE", self.database)
                .hint("end it with .* for all tables")
        })?;
        if self.grant.iter().all(|list| list.trim().is_empty()) {
            return Err(error!("`grant` is required").hint("list privileges, or give `all`"));
        }
        let mut privileges = privilege::parse(&self.grant.join(","))?;
        privileges.extend(self.grant_option.then(|| Privilege::whole(GRANT_OPTION)));
        Ok((if self.escape { target.escaped() } else { target }, privileges))
    }

    /// The account's own grants on the target, however its name is escaped there.
    fn held(&self, target: &Target, server: &Server, host: &Reader) -> Result<Vec<(Target, Privileges)>> {
        let mut lines = shown(server, host, &self.user, &self.host)?;
        // MariaDB also lists what everyone has.
        lines.retain(|line| !line.ends_with(" TO PUBLIC"));
        Ok(lines
            .iter()
            .filter_map(|line| privilege::read_grant(line))
            .filter(|(on, _)| on.resembles(target))
            .collect())
    }

    /// Takes away the privileges that `doomed` picks from each grant.
    fn revocations(
        &self,
        held: &[(Target, Privileges)],
        doomed: impl Fn(&Privileges) -> Privileges,
    ) -> Vec<String> {
        let account = account(&self.user, &self.host);
        let each = held
            .iter()
            .flat_map(|(target, held)| lists(doomed(held)).into_iter().map(move |it| (target, it)));
        each.map(|(target, list)| format!("REVOKE {list} ON {target} FROM {account}")).collect()
    }

    /// The `REQUIRE` clause, unless the account has it.
    fn requirement(&self, row: &Map) -> Result<Option<String>> {
        let options = self.ssl_option.0.iter().flatten().flatten().filter(|(_, value)| value.is_truthy());
        let options: Map = options
            .map(|(word, value)| (word.to_string().trim().to_uppercase(), value.to_string()))
            .collect();
        let is_known =
            |word: &str| ["SSL", "X509"].contains(&word) || CERTIFICATE_FIELDS.iter().any(|it| it.0 == word);
        if let Some(word) = options.keys().find(|word| !is_known(&word.to_string())) {
            return Err(error!("`ssl_option` has no {word}").hint("use SSL, X509, CIPHER, ISSUER or SUBJECT"));
        }
        let fields = CERTIFICATE_FIELDS
            .iter()
            .filter_map(|(word, _)| Some(format!("{word} {}", literal(options.text(word)?))));
        let (kind, clause) = match Vec::from_iter(fields).join(" AND ") {
            fields if !fields.is_empty() => ("SPECIFIED", fields),
            _ if options.flag("X509") => ("X509", "X509".into()),
            _ if options.flag("SSL") => ("ANY", "SSL".into()),
            _ => return Ok(None),
        };
        let has_fields =
            CERTIFICATE_FIELDS.iter().all(|(word, column)| cell(&options, word) == cell(row, column));
        Ok((cell(row, "ssl_type") != kind || !has_fields).then_some(clause))
    }
}

impl State for Grant {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let ((target, wanted), server) = (self.wanted()?, self.connection.server(host, run)?);
        let (subject, account) = (user_subject(&self.user, &self.host), account(&self.user, &self.host));
        let row = server.rows(host, &account_lookup(&self.user, &self.host))?.pop().ok_or_else(|| {
            let cause = error!("there is no {subject}").hint("add it with mysql_user.present");
            cause.lacking(in_server(&subject))
        })?;
        let grants = self.held(&target, &server, host)?;
        let mut held: Privileges = grants.iter().flat_map(|(_, privileges)| privileges.clone()).collect();
        let (mut statements, mut deeds) = (Vec::new(), Vec::new());

        let extras: Privileges = held.iter().filter(|it| !it.follows_from(&wanted)).cloned().collect();
        if self.revoke_first && !extras.is_empty() {
            statements = self.revocations(&grants, |held| held & &extras);
            deeds.push(format!("deprived of {}", listed(&extras)));
            // Revoking a privilege on a table also revokes it on the columns.
            held.clear();
        }
        let missing: Privileges = wanted.iter().filter(|it| !it.follows_from(&held)).cloned().collect();
        if !missing.is_empty() {
            deeds.push(format!("granted {} on {target}", listed(&missing)));
            statements
                .extend(lists(missing).iter().map(|list| format!("GRANT {list} ON {target} TO {account}")));
        }
        if let Some(clause) = self.requirement(&row)? {
            statements.push(format!("ALTER USER {account} REQUIRE {clause}"));
            deeds.push(format!("required to have {clause}"));
        }
        let plan = Steps::new(subject);
        if statements.is_empty() {
            return plan.verdict();
        }
        server.step(plan, deeds.join(" and "), map! { &self.name => "Present" }, &statements)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

pub(crate) struct Revoke(Grant);

impl Arguments for Revoke {
    const SIGNATURE: &'static Signature =
        &Grant::SIGNATURE.described(" Revokes whichever of these privileges an account holds.\n");

    fn take_from(call: &mut Call) -> Result<Self> {
        Grant::take_from(call).map(Self)
    }
}

impl State for Revoke {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let Self(grant) = self;
        let ((target, unwanted), server) = (grant.wanted()?, grant.connection.server(host, run)?);
        let plan = Steps::new(user_subject(&grant.user, &grant.host));
        if server.rows(host, &account_lookup(&grant.user, &grant.host))?.is_empty() {
            return plan.verdict();
        }
        let doomed = |held: &Privileges| {
            let named = unwanted.iter().filter(|it| it.follows_from(held));
            named.chain(held.iter().filter(|it| it.follows_from(&unwanted))).cloned().collect()
        };
        let statements = grant.revocations(&grant.held(&target, &server, host)?, doomed);
        if statements.is_empty() {
            return plan.verdict();
        }
        let deed = format!("deprived of {} on {target}", listed(&unwanted));
        server.step(plan, deed, map! { &grant.name => "Absent" }, &statements)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
