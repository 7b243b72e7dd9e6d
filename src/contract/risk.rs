//! How a state may come between the operator and the host, as far as its words tell.

use super::{Effect, StateEntry};
use crate::protocol::Step;

/// From the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Risk {
    /// Any change may turn out to bear on logging in.
    Remote,
    Command,
    /// It may refuse the next login.
    Login,
    /// It may cut connections that are open, too.
    Connection,
    Firewall,
}

/// Programs, packages, services and parts of paths.
const WORDS: &[(Risk, &str)] = &[
    (
        Risk::Firewall,
        "iptables ip6tables iptables-restore ip6tables-restore iptables-persistent netfilter-persistent nft \
         nftables firewalld firewall-cmd ufw ferm shorewall",
    ),
    (
        Risk::Connection,
        "ssh sshd sshd_config openssh openssh-server dropbear network networking network-scripts NetworkManager \
         nmcli systemd-networkd networkctl netplan ifup ifdown ifconfig ip route net wg-quick",
    ),
    (
        Risk::Login,
        "authorized_keys user group usermod userdel chsh passwd shadow nologin sudo sudoers pam security \
         selinux sssd nsswitch",
    ),
];

impl Risk {
    /// `entry` is missing for a state that is written in Python, which may do anything.
    pub fn of(step: &Step, entry: Option<&StateEntry>) -> Self {
        let (least, text) = match entry {
            None => (Self::Command, format!("{} {}", step.module, step.name)),
            Some(StateEntry { family, effect, .. }) => (
                family.risk.max(if *effect == Effect::Command { Self::Command } else { Self::Remote }),
                match family.is_risk_in_arguments {
                    true => format!("{} {:?}", step.name, step.arguments),
                    false => step.name.clone(),
                },
            ),
        };
        let words = text.split(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter));
        // `sshd.service` and `pam.d` count, and `.ssh` does not.
        let risks = words.filter_map(|word| word.split('.').next()).filter_map(|word| {
            WORDS.iter().find(|(_, known)| known.split(' ').any(|known| known == word)).map(|(risk, _)| *risk)
        });
        risks.fold(least, Self::max)
    }
}
