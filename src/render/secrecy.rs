//! Where secrets go in the renderers other than Jinja, and from an SLS file's lines into its states.

use super::Renderer;
use super::jinja::{Rendered, texts_of};
use crate::secrets::{self, Inputs};
use crate::value::{Map, Value};
use crate::yaml::Lines;

impl Renderer<'_> {
    /// Tells the host which states were written with which short secrets.
    pub(super) fn note_short_secrets(&self, rendered: &Rendered, text: &str, states: &Value, lines: &Lines) {
        let Some(states) = states.as_map().filter(|_| !rendered.secrets.is_empty()) else { return };
        let mut starts = Vec::new();
        for (id, body) in states {
            let Some(own) = lines.key(id) else { continue };
            starts.push((own.line(), id));
            let extended = body
                .as_map()
                .filter(|_| id.as_str() == Some("extend"))
                .into_iter()
                .flat_map(|ids| ids.keys());
            starts.extend(extended.filter_map(|id| Some((own.key(id)?.line(), id))));
        }
        starts.sort_by_key(|(line, _)| *line);
        let (mut line, mut counted) = (1, 0);
        for mark in &rendered.secrets {
            line += text[counted..mark.start].matches('\n').count() as u32;
            counted = mark.start;
            let before = &starts[..starts.partition_point(|(start, _)| *start <= line)];
            // With the letters that it is glued to, as in `mysql -p1234`.
            let word = text[..mark.start].trim_end_matches(char::is_alphanumeric).len()
                ..text.len() - text[mark.end..].trim_start_matches(char::is_alphanumeric).len();
            for (_, id) in
                before.iter().rev().take_while(|(start, _)| Some(*start) == before.last().map(|last| last.0))
            {
                [mark, &word]
                    .into_iter()
                    .for_each(|span| self.host.note_secret(&id.to_string(), text[span.clone()].trim()));
            }
        }
    }

    /// Tera and Python cannot be watched at work, so a file that names a secret's key is taken as one operation.
    pub(super) fn follow_whole(&self, source: &str, variables: &Map, result: &Value) {
        let mut words = source.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter));
        if !secrets::has_any() || !words.any(secrets::is_secret_key) {
            return;
        }
        let mut inputs = Inputs::default();
        inputs.add_text(source, false);
        let grains = self.host.id().into();
        [Map::clone(&self.pillar).into(), variables.clone().into(), grains]
            .iter()
            .for_each(|value| inputs.add(value));
        inputs.gave(&texts_of(result));
    }
}
