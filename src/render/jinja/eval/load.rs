//! `include`, `import` and `from`.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use super::{Frame, Machine, Scope, Special};
use crate::error::{Error, Result, error};
use crate::render::jinja::Rendered;
use crate::render::jinja::filters::load_traced;
use crate::render::jinja::object::{Cause, Dict, Object};
use crate::render::jinja::syntax::tree::{Binding, Expr, Format, Template};
use crate::system::files::normalize_path;
use crate::value::map;

pub(super) struct Loaded {
    pub template: Arc<Template>,
    /// The directory inside the roots.
    directory: String,
    /// The file as run without context. That happens once, and all who import it share the result.
    module: OnceCell<Object>,
}

impl Machine<'_> {
    pub(super) fn include(
        &self,
        file: &Expr,
        ignore_missing: bool,
        with_context: bool,
        frame: &Frame,
        out: &mut Rendered,
    ) -> Result<()> {
        let names = self.evaluate(file, frame)?;
        let Some(loaded) = self.first_of(&names, frame)? else {
            return if ignore_missing { Ok(()) } else { Err(self.not_found(&names)) };
        };
        if with_context {
            return self.descend(|| self.run_template(&loaded.template, &frame.scope, out).map(drop));
        }
        out.write(&self.module(&loaded, false, frame)?.to_text()?, &loaded.template.file, 1, false)
    }

    pub(super) fn import(
        &self,
        file: &Expr,
        binding: &Binding,
        with_context: bool,
        frame: &Frame,
    ) -> Result<()> {
        let loaded = self.require(&self.evaluate(file, frame)?, frame)?;
        let module = || self.module(&loaded, with_context, frame);
        match binding {
            Binding::Module(name) => frame.scope.set_unexported(name.clone(), module()?),
            Binding::Data(name, format) => {
                frame.scope.set(name.clone(), self.data(&loaded, *format, module)?)
            }
            Binding::Names(names) => {
                let module = module()?;
                let Some(Special::Module(scope, _)) = module.as_special() else { return Ok(()) };
                for (exported, alias) in names {
                    let value = scope.exported(exported).unwrap_or_else(|| {
                        let cause = error!("{} does not define '{exported}'", loaded.template.file)
                            .suggest(exported, scope.exported_names())
                            .hint("set it at the top level of that file");
                        self.undefined(Cause::Said(cause))
                    });
                    frame.scope.set_unexported(alias.clone(), value);
                }
            }
        }
        Ok(())
    }

    fn data(&self, loaded: &Loaded, format: Format, module: impl Fn() -> Result<Object>) -> Result<Object> {
        let load = || match module()?.as_special() {
            Some(Special::Module(_, output)) if format == Format::Text => load_traced(output, format),
            Some(Special::Module(_, output)) => self
                .world
                .decrypt(&output.text, &loaded.template.file)?
                .map_or_else(|| load_traced(output, format), Ok),
            _ => Ok(().into()),
        };
        if format != Format::Yaml || !loaded.template.is_plain() {
            return load().map(Object::from);
        }
        let holder = self.cache.plain_data(&loaded.template, || Ok(map! { "data" => load()? }))?;
        Ok(Dict::sharing(holder).get(&"data".into()).into())
    }

    fn module(&self, loaded: &Loaded, with_context: bool, frame: &Frame) -> Result<Object> {
        if let Some(module) = loaded.module.get().filter(|_| !with_context) {
            return Ok(module.clone());
        }
        let outer = if with_context { frame.scope.snapshot() } else { self.without_context() };
        let mut output = Rendered::of(&loaded.template.file);
        let scope = self.descend(|| self.run_template(&loaded.template, &outer, &mut output))?;
        output.learn_secret_lines();
        let module = Object::from(Special::Module(scope, output));
        Ok(if with_context { module } else { loaded.module.get_or_init(|| module).clone() })
    }

    /// The globals, in which Salt's loader keeps `tpldir` and its kin up to date.
    fn without_context(&self) -> Rc<Scope> {
        let scope = Scope::inside(&self.globals);
        for (name, value) in
            ["tplfile", "tpldir", "tpldot"].into_iter().zip(self.last_loaded.borrow().iter().flatten())
        {
            scope.set(name.into(), value.as_str().into());
        }
        scope
    }

    pub(super) fn require(&self, name: &Object, frame: &Frame) -> Result<Rc<Loaded>> {
        self.first_of(name, frame)?.ok_or_else(|| self.not_found(name))
    }

    fn not_found(&self, names: &Object) -> Error {
        let names = names.repr().unwrap_or_default();
        error!("the template {names} is not in the environment '{}'", self.options.saltenv)
            .hint("give its path from the root of the tree, or start it with ./")
    }

    /// `names` is one name, or a list of names to try.
    fn first_of(&self, names: &Object, frame: &Frame) -> Result<Option<Rc<Loaded>>> {
        if let Some(name) = names.as_str() {
            return self.load(name, frame);
        }
        for name in names.defined()?.iterate()?.iter().filter(|name| !name.is_undefined()) {
            if let Some(loaded) = self.load(name.text()?, frame)? {
                return Ok(Some(loaded));
            }
        }
        Ok(None)
    }

    fn load(&self, name: &str, frame: &Frame) -> Result<Option<Rc<Loaded>>> {
        if let Some(loaded) = self.loaded.borrow().get(name) {
            return Ok(Some(loaded.clone()));
        }
        let is_relative = matches!(name.split('/').next(), Some("." | ".."));
        let starts = if is_relative { self.relative_starts(frame).into() } else { vec![".".to_owned()] };
        for start in &starts {
            let path = normalize_path(&format!("{start}/{name}"));
            if path.split('/').next() == Some("..") {
                continue;
            }
            let Some(file) = self.world.load(&self.options.saltenv, &path)? else { continue };
            let directory = path.rsplit_once('/').map_or("", |(directory, _)| directory).to_owned();
            let tpldir = if is_relative { start } else { &directory };
            let shown = if tpldir.is_empty() { "." } else { tpldir };
            self.last_loaded.replace(Some([name.to_owned(), shown.to_owned(), tpldir.replace('/', ".")]));
            let template = self.cache.loaded_template(&file, &self.settings)?;
            let loaded = Rc::new(Loaded { template, directory, module: OnceCell::new() });
            self.loaded.borrow_mut().insert(name.to_owned(), loaded.clone());
            return Ok(Some(loaded));
        }
        Ok(None)
    }

    /// Salt starts from the last file loaded by its full path, whichever file is asking. Where that finds
    /// nothing, the directory of the file that asks is what its author meant.
    fn relative_starts(&self, frame: &Frame) -> [String; 2] {
        let main = self.globals.get("tpldir").and_then(|value| value.as_str().map(str::to_owned));
        let main = main.unwrap_or_default();
        let salts =
            self.last_loaded.borrow().as_ref().map_or_else(|| main.clone(), |[_, tpldir, _]| tpldir.clone());
        let loaded = self.loaded.borrow();
        let asking = loaded.values().find(|loaded| Arc::ptr_eq(&loaded.template, &frame.template));
        [salts, asking.map_or(main, |loaded| loaded.directory.clone())]
            .map(|start| if start.is_empty() { ".".to_owned() } else { start })
    }
}
