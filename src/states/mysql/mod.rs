//! `mysql_*`. The functions share most of these plans, so they are made there.

mod query;

use super::planned::planned;
use super::{Entry, entry};
use crate::functions::database::mysql::{grant, schema, user};

pub(super) static STATES: &[Entry] = &[
    planned::<schema::NoDatabase>("mysql_database.absent"),
    planned::<schema::Database>("mysql_database.present"),
    planned::<grant::Revoke>("mysql_grants.absent"),
    planned::<grant::Grant>("mysql_grants.present"),
    entry::<query::Query>("mysql_query.run"),
    entry::<query::Query>("mysql_query.run_file"),
    planned::<user::NoUser>("mysql_user.absent"),
    planned::<user::User>("mysql_user.present"),
];
