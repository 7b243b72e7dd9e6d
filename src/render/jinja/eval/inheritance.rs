//! Running a whole file, with `extends` and `block`.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::{Frame, Machine, Scope, Special};
use crate::error::{Result, error};
use crate::render::jinja::Rendered;
use crate::render::jinja::object::Object;
use crate::render::jinja::syntax::tree::{Block, Expr, Template};

/// A file being run, and the files that it extends.
pub(in super::super) struct Page {
    /// The top-level variables, which all of those files share.
    pub(super) scope: Rc<Scope>,
    /// From the file itself to its furthest ancestor.
    lineage: RefCell<Vec<Arc<Template>>>,
    /// The output so far, set aside at `extends`: nothing after that tag is printed.
    set_aside: RefCell<Option<Rendered>>,
}

impl Page {
    fn definition(&self, name: &str, level: usize) -> Option<(Arc<Template>, Arc<Block>)> {
        let lineage = self.lineage.borrow();
        let mut definitions = lineage.iter().filter_map(|template| {
            Some((template.clone(), template.blocks.iter().find(|block| &*block.name == name)?.clone()))
        });
        definitions.nth(level)
    }

    /// A block as something to call.
    pub(super) fn block(
        self: &Rc<Self>,
        name: &str,
        level: usize,
        scope: Option<&Rc<Scope>>,
    ) -> Option<Object> {
        let (_, block) = self.definition(name, level)?;
        let scope = scope.unwrap_or(&self.scope).clone();
        Some(Special::Block { page: self.clone(), name: block.name.clone(), level, scope }.into())
    }
}

impl Machine<'_> {
    /// Returns the file's top-level variables.
    pub(super) fn run_template(
        &self,
        template: &Arc<Template>,
        outer: &Rc<Scope>,
        out: &mut Rendered,
    ) -> Result<Rc<Scope>> {
        let scope = Scope::inside(outer);
        let lineage = RefCell::new(vec![template.clone()]);
        let page = Rc::new(Page { scope: scope.clone(), lineage, set_aside: RefCell::new(None) });
        // Each file has a `self` of its own, even if the file that includes it has set that name.
        scope.set_unexported("self".into(), Special::Page(page.clone()).into());
        let frame = self.capture(&Frame { scope: scope.clone(), template: template.clone(), page });
        self.run_lineage(&frame, out).map(|()| scope)
    }

    fn run_lineage(&self, frame: &Frame, out: &mut Rendered) -> Result<()> {
        self.run(&frame.template.body, frame, out)?;
        let Some(before) = frame.page.set_aside.take() else { return Ok(()) };
        *out = before;
        let template = frame.page.lineage.borrow().last().unwrap_or(&frame.template).clone();
        self.descend(|| self.run_lineage(&Frame { template, ..frame.clone() }, out))
            .map_err(|cause| cause.at(frame.place(0)))
    }

    pub(super) fn extend(&self, file: &Expr, frame: &Frame, out: &mut Rendered) -> Result<()> {
        let parent = self.require(&self.evaluate(file, frame)?, frame)?;
        if frame.page.set_aside.replace(Some(std::mem::replace(out, Rendered::untraced()))).is_some() {
            return Err(error!("the template extends more than one file").hint("keep one `extends`"));
        }
        frame.page.lineage.borrow_mut().push(parent.template.clone());
        Ok(())
    }

    pub(super) fn block(&self, block: &Block, frame: &Frame, out: &mut Rendered) -> Result<()> {
        if frame.page.set_aside.borrow().is_some() {
            return Ok(());
        }
        if block.required && frame.page.definition(&block.name, 1).is_none() {
            return Err(error!("the block '{}' is required", block.name)
                .hint("define it in the file that extends this"));
        }
        self.run_block(
            &frame.page,
            &block.name,
            0,
            if block.scoped { &frame.scope } else { &frame.page.scope },
            out,
        )
    }

    pub(super) fn run_block(
        &self,
        page: &Rc<Page>,
        name: &str,
        level: usize,
        outer: &Rc<Scope>,
        out: &mut Rendered,
    ) -> Result<()> {
        let Some((template, block)) = page.definition(name, level) else { return Ok(()) };
        let frame = Frame { scope: Scope::inside(outer), template, page: page.clone() };
        let inherited = page.block(name, level + 1, Some(outer));
        let inherited =
            inherited.unwrap_or_else(|| self.nothing(error!("no parent has a block called '{name}'")));
        frame.scope.set("super".into(), inherited);
        self.descend(|| self.run(&block.body, &frame, out).map(drop))
    }
}
