//! For `brine check`: answers in a host's place, and which failures they may be the cause of.

use std::collections::BTreeSet;

use super::CompileContext;
use crate::arguments::Call;
use crate::error::{Error, Kind, Result, error};
use crate::rollout::offline::{Answer, Answers, first_argument};
use crate::value::Value;

/// Those of the file that is being rendered.
#[derive(Default)]
pub(super) struct Guesses {
    /// The last call whose answer was made up.
    call: Option<String>,
    /// The last of them whose answer could be printed into a state.
    pub printable_call: Option<String>,
    missing_grains: BTreeSet<String>,
    /// A dictionary whose keys are made up, such as the names of interfaces.
    made_up_grain: Option<String>,
}

const GIVE_ANSWER: &str = "give the host's real answer with --answers FILE";

pub(in crate::rollout) fn after_guess(error: Error, call: &str) -> Error {
    error
        .during(format!("with a made-up answer to {call}"))
        .of_kind(Kind::NeedsHost)
        .hint_instead(GIVE_ANSWER)
}

impl Guesses {
    pub fn answer(
        &mut self,
        answers: &Answers,
        context: &CompileContext,
        function: &str,
        call: &Call,
    ) -> Result<Value> {
        let argument = first_argument(call);
        let spelled =
            format!("{function}({})", console::truncate_str(&crate::secrets::mask(&argument), 60, "…"));
        let value = match answers.to(function, call) {
            Some(Answer::Given(value)) => return Ok(value.clone()),
            Some(Answer::Grain(name)) => {
                context.host.grain(context.stored.as_ref(), name)?.unwrap_or_default()
            }
            Some(Answer::Plausible(value)) => value.clone(),
            None => {
                return Err(error!("only the host can answer {spelled}")
                    .of_kind(Kind::NeedsHost)
                    .hint(GIVE_ANSWER));
            }
        };
        // A tree that asks yes or no has to work with either.
        if !matches!(value, Value::Bool(_)) {
            self.printable_call = (value.is_truthy() || value.as_str().is_some())
                .then(|| spelled.clone())
                .or(self.printable_call.take());
            self.call = Some(spelled);
        }
        Ok(value)
    }

    /// For a grain that neither the host nor the roster has given.
    pub fn note_grain(&mut self, name: &str, found: Option<&Value>) {
        match found {
            None => _ = self.missing_grains.insert(name.to_owned()),
            Some(Value::Map(_)) if name.ends_with("_interfaces") => {
                self.made_up_grain = Some(name.to_owned())
            }
            Some(_) => {}
        }
    }

    pub fn blame(&self, error: &mut Error) {
        const GIVE_GRAIN: &str = "give it in the roster, or with --set-grain or --grains FILE";
        let missing = error.word().filter(|word| self.missing_grains.contains(*word));
        *error = match (error.kind(), missing, &self.made_up_grain, &self.call) {
            (Kind::NeedsHost | Kind::NoPillarKey(_), ..) => return,
            (_, Some(name), ..) => {
                let slip = crate::error::closest(
                    name,
                    ["os", "os_family", "osfinger", "oscodename", "osrelease", "osmajorrelease", "kernel"],
                );
                if slip.is_some() {
                    return;
                }
                error!("it needs the grain '{name}'")
                    .about(name)
                    .at(error.place().cloned())
                    .of_kind(Kind::NeedsHost)
                    .hint(GIVE_GRAIN)
            }
            (Kind::NoKey, _, Some(grain), _) => error
                .clone()
                .during(format!("with a made-up grain {grain}"))
                .of_kind(Kind::NeedsHost)
                .hint_instead(GIVE_GRAIN),
            (.., Some(call)) => after_guess(error.clone(), call),
            _ => return,
        };
    }
}
