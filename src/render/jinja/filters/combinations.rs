//! The filters that Salt takes from Python's `itertools`.

use super::Table;
use crate::error::Result;
use crate::render::jinja::args::Args;
use crate::render::jinja::limits;
use crate::render::jinja::object::Object;

pub(super) const FILTERS: Table = &[
    ("combinations", |_, it, args| {
        arrange(it, args, |chosen, next| chosen.last().is_none_or(|last| *last < next))
    }),
    ("combinations_with_replacement", |_, it, args| {
        arrange(it, args, |chosen, next| chosen.last().is_none_or(|last| *last <= next))
    }),
    ("compress", |_, it, args| {
        let mut kept = Vec::new();
        for (item, selector) in it.iterate()?.into_iter().zip(args.one("selectors")?.iterate()?) {
            kept.extend(selector.is_true()?.then_some(item));
        }
        Ok(Object::generator(kept))
    }),
    ("permutations", |_, it, args| arrange(it, args, |chosen, next| !chosen.contains(&next))),
    ("product", |_, it, mut args| {
        let repeat = args.keyword("repeat").size_or(1)?;
        let pools = pools(it, args)?;
        let places = pools.len().saturating_mul(repeat);
        limits::list_size(places)?;
        tuples(&pools.iter().map(Vec::as_slice).cycle().take(places).collect::<Vec<_>>(), |_, _| true)
    }),
    ("zip", |_, it, args| zip(&pools(it, args)?, None)),
    ("zip_longest", |_, it, mut args| {
        let filler = args.keyword("fillvalue").or(Object::None);
        zip(&pools(it, args)?, Some(&filler))
    }),
];

fn pools(first: &Object, args: Args) -> Result<Vec<Vec<Object>>> {
    let mut total = 0;
    let pool = |items: &Object| {
        let items = items.iterate()?;
        total += items.len();
        limits::list_size(total).map(|()| items)
    };
    std::iter::once(first).chain(&args.rest()?).map(pool).collect()
}

fn zip(pools: &[Vec<Object>], filler: Option<&Object>) -> Result<Object> {
    let lengths = pools.iter().map(Vec::len);
    let rows = if filler.is_some() { lengths.max() } else { lengths.min() }.unwrap_or(0);
    limits::list_size(rows.saturating_mul(pools.len()))?;
    let row = |at| {
        Object::tuple(pools.iter().filter_map(|pool| pool.get(at).or(filler)).cloned().collect::<Vec<_>>())
    };
    Ok(Object::generator((0..rows).map(row).collect()))
}

/// Whether the item at a position may follow those at the positions chosen so far.
type MayFollow = fn(&[usize], usize) -> bool;

fn arrange(value: &Object, args: Args, may_follow: MayFollow) -> Result<Object> {
    let ([size], items) = (args.bind(["r"])?, value.iterate()?);
    let size = size.size_or(items.len())?;
    limits::list_size(size)?;
    tuples(&vec![items.as_slice(); size], may_follow)
}

/// Every allowed way to take one item from each pool, in order.
fn tuples(pools: &[&[Object]], may_follow: MayFollow) -> Result<Object> {
    let (mut found, mut chosen, mut next) = (Vec::new(), Vec::<usize>::new(), 0);
    loop {
        limits::work(1 + chosen.len())?;
        match pools.get(chosen.len()) {
            Some(pool) if next < pool.len() => {
                if may_follow(&chosen, next) {
                    chosen.push(std::mem::take(&mut next));
                } else {
                    next += 1;
                }
                continue;
            }
            Some(_) => {}
            None => found.push(Object::tuple(
                pools.iter().zip(&chosen).map(|(pool, at)| pool[*at].clone()).collect::<Vec<_>>(),
            )),
        }
        let Some(last) = chosen.pop() else { return Ok(Object::generator(found)) };
        next = last + 1;
    }
}
