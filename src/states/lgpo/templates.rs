//! Reads the host's administrative templates (ADMX), and finds a policy among them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use camino::Utf8PathBuf;
use roxmltree::{Document, Node};

use super::pol::{Class, Entry, same, windows_folder};
use super::template::{Element, Kind, Policy};
use crate::error::{Result, error};
use crate::sync::locked;
use crate::system::Reader;
use crate::system::registry::Data;
use crate::system::text::decode_by_mark;

/// Far deeper than the editor's tree, so that a circle ends.
const DEEPEST_CATEGORY: usize = 32;

#[derive(Default)]
pub(super) struct Templates {
    policies: Vec<Policy>,
    /// The name and the parent of each, by `namespace:id`.
    categories: HashMap<String, (String, Option<String>)>,
    unreadable: Vec<String>,
}

fn child<'a, 'd>(node: Node<'a, 'd>, name: &str) -> Option<Node<'a, 'd>> {
    node.children().find(|child| child.has_tag_name(name))
}

fn named<'a, 'd>(node: Node<'a, 'd>, name: &'static str) -> impl Iterator<Item = Node<'a, 'd>> {
    node.descendants().filter(move |found| found.has_tag_name(name))
}

/// The entries for a `<value>`, `<enabledValue>` or the like, and for the list that goes with it.
fn entries(node: Node, [value, list]: [&str; 2], (key, name): (&str, &str)) -> Vec<Entry> {
    let entry = |key: &str, name: &str, holder: Node| {
        let value = holder.first_element_child()?;
        let number = || value.attribute("value")?.trim().parse::<u64>().ok();
        let data = match value.tag_name().name() {
            "decimal" => Some(Data::dword(number()?.try_into().ok()?)),
            "longDecimal" => Some(Data { kind: Data::QWORD, bytes: number()?.to_le_bytes().into() }),
            "string" => Some(Data::text(Data::SZ, value.text().unwrap_or_default())),
            _ => None,
        };
        Some(Entry::new(key, name, data))
    };
    let listed = child(node, list).into_iter().flat_map(|list| {
        named(list, "item").filter_map(move |item| {
            let key = item.attribute("key").or(list.attribute("defaultKey")).unwrap_or(key);
            entry(key, item.attribute("valueName")?, child(item, "value")?)
        })
    });
    child(node, value).and_then(|holder| entry(key, name, holder)).into_iter().chain(listed).collect()
}

/// The same, with what Windows writes for a value of which the template says nothing.
fn entries_or(node: Node, tags: [&str; 2], key: &str, default: Option<Data>) -> Vec<Entry> {
    let name = node.attribute("valueName");
    let mut found = entries(node, tags, (key, name.unwrap_or_default()));
    found.extend(name.filter(|_| child(node, tags[0]).is_none()).map(|name| Entry::new(key, name, default)));
    found
}

fn element(node: Node, key: &str, labels: Option<Node>, shown: &dyn Fn(Node) -> String) -> Option<Element> {
    let (id, key) = (node.attribute("id")?, node.attribute("key").unwrap_or(key));
    let name = node.attribute("valueName").unwrap_or_default();
    let flag = |name| matches!(node.attribute(name), Some("true" | "1"));
    let number = |name, default| node.attribute(name).and_then(|text| text.parse().ok()).unwrap_or(default);
    let text_kind = if flag("expandable") { Data::EXPAND_SZ } else { Data::SZ };
    let kind = match node.tag_name().name() {
        "boolean" => Kind::Flag([
            entries_or(node, ["falseValue", "falseList"], key, Some(Data::dword(0))),
            entries_or(node, ["trueValue", "trueList"], key, Some(Data::dword(1))),
        ]),
        tag @ ("decimal" | "longDecimal") => Kind::Number {
            range: number("minValue", 0)..=number("maxValue", 9999),
            kind: match tag {
                _ if flag("storeAsText") => Data::SZ,
                "decimal" => Data::DWORD,
                _ => Data::QWORD,
            },
        },
        "text" => Kind::Text { kind: text_kind, longest: number("maxLength", 1023) },
        "multiText" => Kind::Texts,
        "enum" => {
            let items = node.children().filter(|item| item.has_tag_name("item"));
            Kind::Choice(
                items.map(|it| (shown(it), entries(it, ["value", "valueList"], (key, name)))).collect(),
            )
        }
        "list" => Kind::List {
            kind: text_kind,
            prefix: node.attribute("valuePrefix").map(String::from),
            has_names: flag("explicitValue"),
            is_additive: flag("additive"),
        },
        _ => return None,
    };
    let control = labels.and_then(|labels| labels.children().find(|it| it.attribute("refId") == Some(id)));
    let label = control.and_then(|control| child(control, "label").unwrap_or(control).text());
    let label = label.unwrap_or_default().trim().trim_end_matches(':').trim_end().to_owned();
    Some(Element { id: id.into(), label, key: key.into(), name: name.into(), kind })
}

impl Templates {
    /// `admx` has the policies, and `adml` their names in one language.
    pub fn add(&mut self, admx: &str, adml: &str) -> Result<(), roxmltree::Error> {
        let (admx, adml) = (Document::parse(admx)?, Document::parse(adml)?);
        let by_id = |tag| -> HashMap<_, _> {
            named(adml.root(), tag).filter_map(|node| Some((node.attribute("id")?, node))).collect()
        };
        let (strings, presentations) = (by_id("string"), by_id("presentation"));
        let referred = |node: Node<'_, '_>, attribute| {
            Some(node.attribute(attribute)?.split_once('.')?.1.trim_end_matches(')').to_owned())
        };
        let shown = |node: Node| {
            let text = referred(node, "displayName").and_then(|id| strings.get(&*id)?.text());
            text.unwrap_or_default().trim().to_owned()
        };
        let spaces = named(admx.root(), "policyNamespaces").flat_map(|all| all.children());
        let spaces: HashMap<_, _> =
            spaces.filter_map(|one| Some((one.attribute("prefix")?, one.attribute("namespace")?))).collect();
        let own = named(admx.root(), "target").find_map(|it| it.attribute("namespace")).unwrap_or_default();
        let full = |name: &str| match name.split_once(':') {
            Some((prefix, id)) => format!("{}:{id}", spaces.get(prefix).unwrap_or(&prefix)),
            None => format!("{own}:{name}"),
        };
        let parent = |node| child(node, "parentCategory")?.attribute("ref").map(full);
        for category in named(admx.root(), "category") {
            let id = full(category.attribute("name").unwrap_or_default());
            self.categories.insert(id, (shown(category), parent(category)));
        }
        for node in named(admx.root(), "policy") {
            let text = |name| node.attribute(name).unwrap_or_default();
            let labels = referred(node, "presentation").and_then(|id| presentations.get(&*id).copied());
            let elements = child(node, "elements").into_iter().flat_map(|all| all.children());
            self.policies.push(Policy {
                id: text("name").into(),
                label: shown(node),
                class: text("class").into(),
                category: parent(node),
                enabled: entries_or(node, ["enabledValue", "enabledList"], text("key"), Some(Data::dword(1))),
                disabled: entries_or(node, ["disabledValue", "disabledList"], text("key"), None),
                elements: elements.filter_map(|one| element(one, text("key"), labels, &shown)).collect(),
            });
        }
        Ok(())
    }

    /// A Windows has hundreds, so they are read again only when one has changed.
    pub fn of(host: &Reader, language: &str) -> Result<Arc<Self>> {
        static KNOWN: Mutex<Option<(String, Arc<Templates>)>> = Mutex::new(None);
        let folder = windows_folder(host).join("PolicyDefinitions");
        let with_names = |file: Utf8PathBuf| {
            let name = format!("{}.adml", file.file_stem().unwrap_or_default());
            let tried = [language, language.split('-').next().unwrap_or_default(), "en-US", "en"];
            let names = tried.iter().map(|it| folder.join(it).join(&name)).find(|it| host.is_file(it));
            (file, names)
        };
        let files = Vec::from_iter(host.files_in(folder.as_str(), &["admx"])?.into_iter().map(with_names));
        let age = |file: &Utf8PathBuf| file.metadata().and_then(|it| Ok((it.modified()?, it.len()))).ok();
        let stamp = format!("{:?}", Vec::from_iter(files.iter().map(|(file, names)| (age(file), names))));
        if let Some((_, known)) = locked(&KNOWN).as_ref().filter(|(then, _)| *then == stamp) {
            return Ok(Arc::clone(known));
        }
        let mut templates = Self::default();
        for (file, names) in files {
            let text = |file: &Utf8PathBuf| decode_by_mark(&host.read(file)?.unwrap_or_default());
            let mut add = || {
                let names = names.as_ref().map_or_else(|| Ok("<none/>".into()), text)?;
                templates.add(&text(&file)?, &names).map_err(|cause| error!("{cause}"))
            };
            if let Err(cause) = add() {
                templates.unreadable.push(format!("{file} cannot be read: {}", cause.message()));
            }
        }
        Ok(Arc::clone(&locked(&KNOWN).insert((stamp, templates.into())).1))
    }

    /// As the policy editor shows it, such as `System\Logon\Turn off picture password sign-in`.
    fn path(&self, policy: &Policy) -> String {
        let above = |id: &Option<String>| self.categories.get(id.as_ref()?);
        let categories = std::iter::successors(above(&policy.category), |(_, parent)| above(parent));
        categories
            .take(DEEPEST_CATEGORY)
            .fold(policy.label.clone(), |path, (name, _)| format!("{name}\\{path}"))
    }

    /// `name` is an id, a name, or the end of a path.
    pub fn find(&self, class: Class, name: &str) -> Result<&Policy> {
        let of_class =
            || self.policies.iter().filter(|it| [&*format!("{class:?}"), "Both"].contains(&&*it.class));
        let ending = format!("\\{}", name.trim().to_lowercase());
        let mut found = Vec::from_iter(of_class().filter(|policy| same(&policy.id, name)));
        if found.is_empty() {
            let may_be = |policy: &&Policy| ending.ends_with(&format!("\\{}", policy.label.to_lowercase()));
            let is_it =
                |policy: &&Policy| format!("\\{}", self.path(policy).to_lowercase()).ends_with(&ending);
            found.extend(of_class().filter(may_be).filter(is_it));
        }
        match found[..] {
            [policy] => Ok(policy),
            [] => Err(error!("the host has no {class:?} policy '{name}'")
                .suggest(name, of_class().flat_map(|policy| [&policy.id, &policy.label]))
                .hint(
                    self.unreadable.first().map_or("write its name as gpedit.msc shows it", String::as_str),
                )),
            _ => {
                let all = Vec::from_iter(found.iter().map(|it| format!("{} ({})", self.path(it), it.id)));
                Err(error!("several policies are called '{name}'")
                    .hint(format!("write one of: {}", all.join("; "))))
            }
        }
    }
}

#[cfg(fuzzing)]
pub(super) fn fuzz(text: &str) {
    let mut templates = Templates::default();
    let _ = templates.add(text, text);
    for policy in &templates.policies {
        let _ = (templates.path(policy), policy.goal(&"Disabled".into()), policy.setting(&policy.enabled));
    }
}
