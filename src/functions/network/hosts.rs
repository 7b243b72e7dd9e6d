//! `hosts.*`: what /etc/hosts says.

use indexmap::IndexMap;

use crate::functions::functions;
use crate::system::Reader;
use crate::value::{Map, Value, map};

functions! {
    /// The `aliases` and `comment` of each address, and each comment line as `comment-N`.
    "hosts.list_hosts" ListHosts {} => |_, host, _| {
        let described = |listing| match listing {
            Listing::Remark(line) => Value::from(vec![line]),
            Listing::Names { aliases, comment: None } => map! { "aliases" => aliases }.into(),
            Listing::Names { aliases, comment } => map! { "aliases" => aliases, "comment" => comment }.into(),
        };
        Ok(listings(host).into_iter().map(|(key, listing)| (key, described(listing))).collect::<Map>())
    };

    /// The first address that has a name, or an empty string.
    "hosts.get_ip" GetIp {
        /// The name.
        host: String,
    } => |given, host, _| {
        let found = listings(host).into_iter().find(|(_, listing)| listing.aliases().contains(&given.host));
        Ok(found.map(|(address, _)| address).unwrap_or_default())
    };

    /// The names of an address.
    "hosts.get_alias" GetAlias {
        /// The address.
        ip: String,
    } => |given, host, _| Ok(listings(host).get(&given.ip).map_or(&[][..], Listing::aliases).to_vec());

    /// Whether an address has a name.
    "hosts.has_pair" HasPair {
        /// The address.
        ip: String,
        /// A name, or a list of names that it must all have.
        alias: Vec<String>,
    } => |given, host, _| {
        Ok(listings(host).get(&given.ip).is_some_and(|listing| given.alias.iter().all(|name| listing.aliases().contains(name))))
    };
}

enum Listing {
    Remark(String),
    Names { aliases: Vec<String>, comment: Option<String> },
}

impl Listing {
    fn aliases(&self) -> &[String] {
        if let Self::Names { aliases, .. } = self { aliases } else { &[] }
    }
}

fn listings(host: &Reader) -> IndexMap<String, Listing> {
    let mut listings = IndexMap::new();
    let mut remark_keys = (0_u64..).map(|number| format!("comment-{number}"));
    for line in host.hosts_text().lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (entry, remark) = line.split_once('#').unwrap_or((line, ""));
        let mut words = entry.split_whitespace().map(str::to_owned);
        let Some(address) = words.next() else {
            listings.extend(remark_keys.next().map(|key| (key, Listing::Remark(line.to_owned()))));
            continue;
        };
        let listing =
            listings.entry(address).or_insert(Listing::Names { aliases: Vec::new(), comment: None });
        if let Listing::Names { aliases, comment } = listing {
            aliases.extend(words);
            *comment = Some(remark.trim().to_owned()).filter(|remark| !remark.is_empty()).or(comment.take());
        }
    }
    listings
}
