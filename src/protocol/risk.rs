//! How a state may come between the operator and the host, as far as its words tell.

use super::Step;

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
        "ssh_auth authorized_keys user group usermod userdel chsh passwd shadow nologin sudo sudoers pam security \
         selinux sssd nsswitch",
    ),
];

impl Step {
    pub fn risk(&self) -> Risk {
        let is_open_ended = self.python || ["cmd", "module"].contains(&self.module.as_str());
        let mut text = format!("{} {}", self.module, self.name);
        if ["module", "pkg"].contains(&self.module.as_str()) {
            text += &format!(" {:?}", self.arguments);
        }
        let words = text.split(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter));
        // `sshd.service` and `pam.d` count, and `.ssh` does not.
        let risks = words.filter_map(|word| word.split('.').next()).filter_map(|word| {
            WORDS.iter().find(|(_, known)| known.split(' ').any(|known| known == word)).map(|(risk, _)| *risk)
        });
        risks.max().unwrap_or(if is_open_ended { Risk::Command } else { Risk::Remote })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn the_risk_follows_from_the_module_and_the_name() {
        for (module, name, risk) in [
            ("file", "/srv/motd", Risk::Remote),
            ("cmd", "make install", Risk::Command),
            ("file", "/root/.ssh/authorized_keys", Risk::Login),
            ("file", "/etc/pam.d/common-auth", Risk::Login),
            ("user", "deploy", Risk::Login),
            ("service", "sshd.service", Risk::Connection),
            ("sysctl", "net.ipv4.conf.all.rp_filter", Risk::Connection),
            ("cmd", "/usr/sbin/nft -f /srv/rules", Risk::Firewall),
            ("iptables", "default-deny", Risk::Firewall),
        ] {
            assert_eq!(
                Step { module: module.into(), name: name.into(), ..Step::default() }.risk(),
                risk,
                "{name}"
            );
        }
        let arguments = map! { "iptables.flush" => () };
        assert_eq!(Step { module: "module".into(), arguments, ..Step::default() }.risk(), Risk::Firewall);
    }
}
