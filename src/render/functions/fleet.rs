//! The functions that answer about other hosts. They are declared here, and served by `Host::ask_fleet`.

use crate::arguments::{Arguments, Signature, arguments};
use crate::value::{Map, Value};

pub(super) static SIGNATURES: &[(&str, &Signature)] = &[
    ("fleet.hosts", Hosts::SIGNATURE),
    ("fleet.index", Index::SIGNATURE),
    ("mine.delete", MineDelete::SIGNATURE),
    ("mine.get", MineGet::SIGNATURE),
    ("mine.send", MineSend::SIGNATURE),
    ("mine.update", MineUpdate::SIGNATURE),
    ("saltutil.runner", Runner::SIGNATURE),
];

arguments! {
    /// `{id: {'host': address, 'grains': {...}}}` for each matching host of the roster, sorted by id.
    pub(crate) struct Hosts {
        /// Which hosts.
        tgt: Vec<String> = ["*".to_owned()],
        /// The kind of target, as after `match:` in a top file.
        tgt_type: String = "glob",
        /// Leave out hosts that cannot be reached, with a warning.
        allow_missing: bool = false,
        /// Only these grains. Those that the roster gives need no connection.
        grains: Option<Vec<String>>,
    }
}

arguments! {
    /// `{value: [ids]}` of a grain or a pillar key. Each item of a list counts.
    pub(crate) struct Index {
        /// The grain or key.
        key: String,
        /// `grains`, or `pillar` as it is with the roster's grains alone.
        source: String = "grains",
        /// Which hosts.
        tgt: Vec<String> = ["*".to_owned()],
        /// The kind of target.
        tgt_type: String = "glob",
        /// Leave out hosts that cannot be reached, with a warning.
        allow_missing: bool = false,
        /// What separates nested keys.
        delimiter: String = ":",
    }
}

arguments! {
    /// `{id: value}` of a mine function, for each matching host that defines it.
    pub(crate) struct MineGet {
        /// Which hosts.
        tgt: Vec<String>,
        /// A name in `mine_functions`. Several give `{name: {id: value}}`.
        fun: Value,
        /// The kind of target.
        tgt_type: String = "glob",
        /// Leave out the host that asks.
        exclude_minion: bool = false,
        /// Leave out hosts that cannot be reached, with a warning.
        allow_missing: bool = false,
        /// The old name of `tgt_type`.
        expr_form: Option<String>,
        /// False leaves out the hosts of the roster, and so all.
        ssh_minions: bool = true,
        /// True is refused: there are no minions to ask.
        regular_minions: bool = false,
    }
}

arguments! {
    /// Runs a function now, and puts its value in the mine for the rest of this run.
    pub(crate) struct MineSend {
        /// The name that `mine.get` asks for.
        name: String,
        /// The function's arguments.
        * args,
        /// The function's named arguments, and `mine_function` if that is not the name.
        .. kwargs,
    }
    lacks: allow_tgt, allow_tgt_type
}

arguments! {
    /// Takes one of this host's values out of the mine for the rest of this run.
    pub(crate) struct MineDelete {
        /// The name that `mine.get` asks for.
        fun: String,
    }
}

arguments! {
    /// Runs this host's mine functions again, for the rest of this run.
    pub(crate) struct MineUpdate {
        /// Accepted: nothing is kept that could be cleared.
        _clear: bool = false,
        /// Definitions to run in place of the host's own.
        mine_functions: Option<Map>,
    }
}

arguments! {
    /// Calls `mine.get`, `fleet.hosts` or `fleet.index`, as pillar does in Salt.
    pub(crate) struct Runner {
        /// The function.
        name: String,
        /// Its arguments.
        arg: Vec<Value>,
        /// Its named arguments.
        kwarg: Option<Map>,
        /// More named arguments.
        .. others,
    }
    lacks: full_return
}
