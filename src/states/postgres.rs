//! `postgres_*`. The functions share these plans, so they are made there.

use super::Entry;
use super::planned::planned;
use crate::functions::database::postgres::{cluster, contents, privileges, role, storage};

pub(super) static STATES: &[Entry] = &[
    planned::<cluster::NoCluster>("postgres_cluster.absent"),
    planned::<cluster::Cluster>("postgres_cluster.present"),
    planned::<storage::NoDatabase>("postgres_database.absent"),
    planned::<storage::Database>("postgres_database.present"),
    planned::<contents::NoExtension>("postgres_extension.absent"),
    planned::<contents::Extension>("postgres_extension.present"),
    planned::<role::NoRole>("postgres_group.absent"),
    planned::<role::Group>("postgres_group.present"),
    planned::<cluster::DataDirectory>("postgres_initdb.present"),
    planned::<contents::NoLanguage>("postgres_language.absent"),
    planned::<contents::Language>("postgres_language.present"),
    planned::<privileges::Revoke>("postgres_privileges.absent"),
    planned::<privileges::Grant>("postgres_privileges.present"),
    planned::<contents::NoSchema>("postgres_schema.absent"),
    planned::<contents::Schema>("postgres_schema.present"),
    planned::<storage::NoTablespace>("postgres_tablespace.absent"),
    planned::<storage::Tablespace>("postgres_tablespace.present"),
    planned::<role::NoRole>("postgres_user.absent"),
    planned::<role::User>("postgres_user.present"),
];
