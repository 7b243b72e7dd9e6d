//! `network.*`

mod arithmetic;
mod dns;
mod functions;
mod interface;
mod ip;
mod link;
mod managers;
mod routes;
mod routing_table;
mod spelling;
mod system;

use crate::contract::{Family, Risk, StateEntry, undoable};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[arithmetic::FUNCTIONS, dns::FUNCTIONS, functions::FUNCTIONS, ip::FUNCTIONS],
    risk: Risk::Connection,
    journaled: &[&routing_table::ROUTES],
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<interface::Managed>("network.managed"),
    undoable::<routes::Routes>("network.routes"),
    undoable::<system::System>("network.system"),
];
