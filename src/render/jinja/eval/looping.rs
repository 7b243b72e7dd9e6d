//! `for`, and the `loop` variable.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use super::statement::{Flow, assign};
use super::{Frame, Machine, Special};
use crate::error::{Result, error};
use crate::render::jinja::args::Args;
use crate::render::jinja::object::{Object, Sequence, SequenceKind};
use crate::render::jinja::syntax::tree::{ForLoop, Name};
use crate::render::jinja::{Rendered, limits};

static LOOP: LazyLock<Name> = LazyLock::new(|| "loop".into());

pub(in super::super) struct Loop {
    definition: Arc<ForLoop>,
    /// Where the loop stands.
    frame: Frame,
    /// A list itself rather than a copy, since a loop sees what is appended to it.
    source: Rc<Sequence>,
    /// The items that have passed the loop's `if`. As in Jinja, it is applied no sooner than it must be.
    passed: Rc<Sequence>,
    examined: Cell<usize>,
    position: Cell<usize>,
    depth: usize,
    /// The last arguments of `loop.changed`.
    last_seen: RefCell<Option<Object>>,
}

impl Loop {
    pub const ATTRIBUTES: [&str; 11] = [
        "index",
        "index0",
        "revindex",
        "revindex0",
        "first",
        "last",
        "length",
        "depth",
        "depth0",
        "previtem",
        "nextitem",
    ];

    fn item(&self, machine: &Machine, position: usize) -> Result<Option<Object>> {
        let Some(condition) = &self.definition.condition else {
            return Ok(self.source.items().get(position).cloned());
        };
        while self.passed.items().len() <= position {
            let Some(item) = self.source.items().get(self.examined.get()).cloned() else { break };
            self.examined.set(self.examined.get() + 1);
            limits::turn()?;
            let frame = self.frame.nested();
            assign(&self.definition.target, item.clone(), &frame)?;
            if machine.condition(condition, &frame)? {
                self.passed.edit(|passed| passed.push(item));
            }
        }
        Ok(self.passed.items().get(position).cloned())
    }

    fn length(&self, machine: &Machine) -> Result<usize> {
        self.item(machine, usize::MAX)?;
        Ok(if self.definition.condition.is_some() { &self.passed } else { &self.source }.items().len())
    }

    pub(super) fn attribute(&self, machine: &Machine, name: &str) -> Result<Option<Object>> {
        let position = self.position.get();
        Ok(Some(match name {
            "index" => (position + 1).into(),
            "index0" => position.into(),
            "revindex" => self.length(machine)?.saturating_sub(position).into(),
            "revindex0" => self.length(machine)?.saturating_sub(position + 1).into(),
            "first" => (position == 0).into(),
            "last" => self.item(machine, position + 1)?.is_none().into(),
            "length" => self.length(machine)?.into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "previtem" if position > 0 => return self.item(machine, position - 1),
            "nextitem" => return self.item(machine, position + 1),
            _ => return Ok(None),
        }))
    }

    pub fn cycle(&self, args: Args) -> Result<Object> {
        let choices = args.rest()?;
        let choice = self.position.get().checked_rem(choices.len()).and_then(|at| choices.get(at));
        choice.cloned().ok_or_else(|| error!("there is nothing to cycle through").hint("give it some values"))
    }

    pub fn changed(&self, args: Args) -> Result<Object> {
        let seen = Object::tuple(args.rest()?);
        let before = self.last_seen.replace(Some(seen.clone()));
        Ok((!before.map_or(Ok(false), |before| before.equals(&seen))?).into())
    }

    /// `loop(items)`.
    pub(super) fn recurse(&self, machine: &Machine, args: Args) -> Result<Object> {
        if !self.definition.recursive {
            return Err(error!("this loop cannot call itself").hint("end the `for` tag with `recursive`"));
        }
        let items = args.one("iterable")?;
        machine.descend(|| {
            machine.collect(|out| {
                machine.turns(&self.definition, &items, self.depth + 1, &self.frame, out).map(drop)
            })
        })
    }
}

impl Machine<'_> {
    pub(super) fn for_loop(
        &self,
        definition: &Arc<ForLoop>,
        frame: &Frame,
        out: &mut Rendered,
    ) -> Result<Flow> {
        self.turns(definition, &self.evaluate(&definition.items, frame)?, 0, frame, out)
    }

    fn turns(
        &self,
        definition: &Arc<ForLoop>,
        items: &Object,
        depth: usize,
        frame: &Frame,
        out: &mut Rendered,
    ) -> Result<Flow> {
        let source = match items {
            Object::Sequence(sequence) if sequence.kind != SequenceKind::Generator => sequence.clone(),
            other => Sequence::new(SequenceKind::List, other.iterate()?),
        };
        let variable = Object::from(Special::Loop(Loop {
            definition: definition.clone(),
            frame: self.capture(frame),
            source,
            passed: Sequence::new(SequenceKind::List, Vec::new()),
            examined: Cell::new(0),
            position: Cell::new(0),
            depth,
            last_seen: RefCell::new(None),
        }));
        let Some(Special::Loop(state)) = variable.as_special() else { return Ok(Flow::Onward) };
        // Jinja runs the `else` part unless some turn reached the end of the body.
        let mut finished_a_turn = false;
        let mut position = 0;
        while let Some(item) = state.item(self, position)? {
            limits::turn()?;
            state.position.set(position);
            position += 1;
            let inner = frame.nested();
            inner.scope.set(LOOP.clone(), variable.clone());
            assign(&definition.target, item, &inner)?;
            match self.run(&definition.body, &inner, out)? {
                Flow::Onward => finished_a_turn = true,
                Flow::Continue => {}
                Flow::Break => break,
            }
        }
        if finished_a_turn { Ok(Flow::Onward) } else { self.run(&definition.otherwise, &frame.nested(), out) }
    }
}
