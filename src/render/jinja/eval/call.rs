//! Calls of macros, methods and execution functions.

use std::sync::Arc;

use super::{Frame, Machine, Special};
use crate::error::{Result, error};
use crate::render::jinja::args::Args;
use crate::render::jinja::object::{Cause, Object, StandIns};
use crate::render::jinja::syntax::tree::{Argument, Expr, Macro};
use crate::render::jinja::{limits, methods};

/// Modules that never read pillar, and that loops which change pillar often call.
const BLIND_TO_PILLAR: [&str; 5] = ["file.", "grains.", "hashutil.", "log.", "network."];

/// Functions that pass parts of their arguments through without looking at them.
pub(super) const PICK_AND_MERGE: [&str; 11] = [
    "config.get",
    "defaults.deepcopy",
    "defaults.merge",
    "defaults.update",
    "grains.filter_by",
    "grains.get",
    "match.filter_by",
    "pillar.filter_by",
    "pillar.get",
    "slsutil.merge",
    "slsutil.update",
];

impl Machine<'_> {
    pub(super) fn arguments(&self, written: &[Argument], frame: &Frame) -> Result<Args> {
        let mut args = Args::default();
        for argument in written {
            match argument {
                Argument::Positional(expr) => args.positional.push(self.evaluate(expr, frame)?),
                Argument::Named(name, expr) => args.named.push((name.clone(), self.evaluate(expr, frame)?)),
                Argument::Spread(expr) => args.positional.extend(self.evaluate(expr, frame)?.iterate()?),
                Argument::SpreadNamed(expr) => {
                    for (name, value) in self.evaluate(expr, frame)?.mapping()?.pairs() {
                        args.named.push((name.text()?.into(), value));
                    }
                }
            }
            limits::list_size(args.positional.len() + args.named.len())?;
        }
        Ok(args)
    }

    pub(super) fn call_expression(
        &self,
        callee: &Expr,
        written: &[Argument],
        frame: &Frame,
    ) -> Result<Object> {
        let callee = self.evaluate(callee, frame)?;
        let args = self.arguments(written, frame)?;
        match callee.as_special() {
            Some(Special::Global(function)) => function(self, args, &frame.page.scope),
            _ => self.call(&callee, args),
        }
    }

    pub(super) fn call_block(
        &self,
        callee: &Expr,
        written: &[Argument],
        caller: &Arc<Macro>,
        frame: &Frame,
    ) -> Result<Object> {
        let callee = self.evaluate(callee, frame)?;
        let mut args = self.arguments(written, frame)?;
        args.named.push(("caller".into(), self.closure(caller, frame)));
        self.call(&callee, args)
    }

    pub(super) fn closure(&self, definition: &Arc<Macro>, frame: &Frame) -> Object {
        Special::Macro(definition.clone(), self.capture(frame)).into()
    }

    pub fn call(&self, callee: &Object, args: Args) -> Result<Object> {
        match callee.defined()?.as_special() {
            Some(Special::Macro(definition, frame)) => self.descend(|| {
                let frame = self.bind(definition, args, frame)?;
                self.collect(|out| self.run(&definition.body, &frame, out).map(drop))
            }),
            Some(Special::Method(receiver, name)) => self.call_method(receiver, name, args),
            Some(Special::Global(function)) => function(self, args, &self.globals),
            Some(Special::SaltName(name)) => self.call_function(name, args),
            Some(Special::Loop(state)) => state.recurse(self, args),
            Some(Special::Joiner { separator, used }) => {
                args.none().map(|()| if used.replace(true) { separator.as_str() } else { "" }.into())
            }
            Some(Special::Block { page, name, level, scope }) => {
                args.none()?;
                self.collect(|out| self.run_block(page, name, *level, scope, out))
            }
            _ => Err(error!("{} cannot be called", callee.kind()).hint("remove the brackets after it")),
        }
    }

    fn call_method(&self, receiver: &Object, name: &str, args: Args) -> Result<Object> {
        match (name, args.positional.first()) {
            ("get", Some(key)) => self.fetch_grain(receiver, key)?,
            _ => self.complete(receiver)?,
        }
        methods::call(self, receiver, name, args)
            .map_err(|cause| cause.during(format_args!("`{name}()`")).hint("check its arguments"))
    }

    pub fn call_function(&self, name: &str, args: Args) -> Result<Object> {
        limits::turn()?;
        match name {
            "pillar.get" | "config.get" => self.look_up(name, &args),
            _ => write_back(name, &args, self.ask_world(name, &args)?),
        }
    }

    pub(super) fn ask_world(&self, function: &str, args: &Args) -> Result<Object> {
        if !BLIND_TO_PILLAR.iter().any(|module| function.starts_with(module)) {
            self.functions_pillar.publish(self.world)?;
        }
        if !PICK_AND_MERGE.contains(&function) {
            return self.world.call(function, args.to_call(Object::to_value)?).map(Object::from);
        }
        let stand_ins = StandIns::default();
        let default = args.positional.get(1).filter(|_| matches!(function, "config.get" | "grains.get"));
        let call = args.to_call(|argument| match default {
            Some(default) if default.is_undefined() && std::ptr::eq(default, argument) => {
                Ok(stand_ins.add(default))
            }
            _ => stand_ins.copy(argument),
        })?;
        stand_ins.restore(self.world.call(function, call)?)
    }

    /// The frame that a macro's body runs in.
    fn bind(&self, definition: &Macro, mut args: Args, outer: &Frame) -> Result<Frame> {
        let frame = outer.nested();
        let macro_name = &definition.name;
        let not_given = |name: &str| {
            let cause =
                error!("macro '{macro_name}' was not given `{name}`").hint("pass it, or give it a default");
            self.undefined(Cause::Said(cause))
        };
        let mut positional = std::mem::take(&mut args.positional).into_iter();
        let mut defaulted = Vec::new();
        for (name, default) in &definition.parameters {
            match (positional.next().or_else(|| args.take_named(name)), default) {
                (Some(value), _) => frame.scope.set(name.clone(), value),
                (None, Some(default)) => defaulted.push((name, default)),
                (None, None) => frame.scope.set(name.clone(), not_given(name)),
            }
        }
        if definition.takes_caller {
            frame
                .scope
                .set("caller".into(), args.take_named("caller").unwrap_or_else(|| not_given("caller")));
        }
        let names = || definition.parameters.iter().map(|(name, _)| &**name);
        let takes = || format!("it takes ({})", names().collect::<Vec<_>>().join(", "));
        if definition.takes_kwargs {
            let pairs = args.named.into_iter().map(|(name, value)| ((*name).into(), value));
            frame.scope.set("kwargs".into(), Object::dict(pairs)?);
        } else if let Some((name, _)) = args.named.first() {
            return Err(error!("macro '{macro_name}' cannot take `{name}` here")
                .suggest(name, names())
                .hint(takes()));
        }
        if definition.takes_varargs {
            frame.scope.set("varargs".into(), Object::tuple(positional.collect::<Vec<_>>()));
        } else if positional.next().is_some() {
            return Err(error!("macro '{macro_name}' was given too many arguments").hint(takes()));
        }
        for (name, default) in defaulted {
            frame.scope.set(name.clone(), self.evaluate(default, &frame)?);
        }
        Ok(frame)
    }
}

/// Some functions change their first argument, `dest`, in Salt. Here they get a copy, so it is changed now.
fn write_back(function: &str, args: &Args, result: Object) -> Result<Object> {
    let Some(dest @ Object::Dict(entries)) = args.peek(0, "dest") else { return Ok(result) };
    let is_on = |position, name| args.peek(position, name).map_or(Ok(true), Object::is_true);
    let replace_entries = |new: Option<&Object>| match new {
        Some(new @ Object::Dict(_)) => methods::update(entries, Args::of([new.clone()])),
        _ => Ok(()),
    };
    match function {
        "slsutil.update" if is_on(2, "recursive_update")? => dest.overwrite(&result)?,
        "slsutil.update" => replace_entries(args.peek(1, "upd"))?,
        "defaults.merge" if is_on(3, "in_place")? => dest.overwrite(&result)?,
        "defaults.update" if is_on(3, "in_place")? => replace_entries(Some(&result))?,
        _ => return Ok(result),
    }
    Ok(dest.clone())
}
