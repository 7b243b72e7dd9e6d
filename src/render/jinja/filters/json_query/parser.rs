//! JMESPath's grammar.

use crate::error::{Error, Result, error};
use crate::render::jinja::object::Object;
use crate::render::jinja::syntax::tree::Comparison;
use crate::value::json;

pub(super) enum Query {
    Current,
    Literal(Object),
    Field(Object),
    Index(i64),
    Slice([Option<i64>; 3]),
    Values,
    Flatten,
    /// A projection: a condition on each item of a list, and what to take from it.
    Each(Option<Box<Query>>, Box<Query>),
    Then(Box<Query>, Box<Query>),
    Not(Box<Query>),
    /// `||` stops at a true value, `&&` at a false one.
    Either {
        left: Box<Query>,
        stop_if: bool,
        right: Box<Query>,
    },
    Compare(Box<Query>, Comparison, Box<Query>),
    List(Vec<Query>),
    Dict(Vec<Object>, Vec<Query>),
    /// `&query`, for the function that it is given to.
    Reference(Box<Query>),
    Call(String, Vec<Query>),
}

/// How tightly each mark binds to what stands before it. Longer marks come first.
const INFIXES: [(&str, u8); 13] = [
    ("||", 2),
    ("|", 1),
    ("&&", 3),
    ("==", 5),
    ("!=", 5),
    ("<=", 5),
    (">=", 5),
    ("<", 5),
    (">", 5),
    ("[]", FLATTEN),
    ("[?", FILTER),
    (".", DOT),
    ("[", 55),
];
const FLATTEN: u8 = 9;
const STAR: u8 = 20;
const FILTER: u8 = 21;
const DOT: u8 = 40;
const NOT: u8 = 45;

pub(super) fn parse(text: &str) -> Result<Query> {
    /// This bounds the depth of the recursion too.
    const LONGEST: usize = 1000;
    if text.len() > LONGEST {
        return Err(error!("the query is longer than {LONGEST} bytes").hint("split it in two"));
    }
    let mut parser = Parser { rest: text.trim() };
    let query = parser.expression(0)?;
    if parser.rest.is_empty() { Ok(query) } else { Err(parser.unexpected()) }
}

fn then(first: Query, second: Query) -> Query {
    Query::Then(first.into(), second.into())
}

/// `rest` never starts with a space.
struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn unexpected(&self) -> Error {
        error!("the query cannot be read from '{}' on", self.rest).hint("check it against jmespath.org")
    }

    fn take(&mut self, mark: &str) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expect(&mut self, mark: &str) -> Result<()> {
        if self.take(mark) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn take_while(&mut self, wanted: fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|it| !wanted(it)).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        taken
    }

    /// What stands between two `quote`s, with its backslashes.
    fn quoted(&mut self, quote: char) -> Option<&'a str> {
        let inside = self.rest.strip_prefix(quote)?;
        let mut escaped = false;
        let end = inside.find(|it| {
            let is_end = it == quote && !escaped;
            escaped = it == '\\' && !escaped;
            is_end
        })?;
        self.rest = inside[end + 1..].trim_start();
        Some(&inside[..end])
    }

    fn name(&mut self) -> Result<Object> {
        if let Some(name) = self.quoted('"') {
            return json::loads(&format!("\"{name}\"")).map(Object::from);
        }
        if !self.rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
            return Err(self.unexpected());
        }
        Ok(self.take_while(|it| it.is_ascii_alphanumeric() || it == '_').into())
    }

    fn expression(&mut self, weakest: u8) -> Result<Query> {
        let mut left = self.prefix()?;
        while let Some((mark, power)) = INFIXES.into_iter().find(|(mark, _)| self.rest.starts_with(mark))
            && power > weakest
        {
            left = self.infix(left, mark, power)?;
        }
        Ok(left)
    }

    fn prefix(&mut self) -> Result<Query> {
        if let Some(text) = self.quoted('\'') {
            return Ok(Query::Literal(text.replace("\\'", "'").into()));
        }
        if let Some(text) = self.quoted('`').map(|text| text.replace("\\`", "`")) {
            return Ok(Query::Literal(
                json::loads(&text).unwrap_or_else(|_| text.trim_start().into()).into(),
            ));
        }
        Ok(if self.take("@") {
            Query::Current
        } else if self.take("*") {
            then(Query::Values, self.projection(None, STAR)?)
        } else if self.take("!") {
            Query::Not(self.expression(NOT)?.into())
        } else if self.take("&") {
            Query::Reference(self.expression(0)?.into())
        } else if self.take("(") {
            self.expression(0).and_then(|inner| self.expect(")").map(|()| inner))?
        } else if self.take("{") {
            let pairs =
                self.separated("}", |it| Ok((it.name()?, it.expect(":").and_then(|()| it.expression(0))?)))?;
            let (keys, values) = pairs.into_iter().unzip();
            Query::Dict(keys, values)
        } else if self.rest.starts_with('[') {
            self.brackets()?
        } else {
            let name = self.name()?;
            match self.take("(") {
                true => Query::Call(name.text()?.to_owned(), self.separated(")", |it| it.expression(0))?),
                false => Query::Field(name),
            }
        })
    }

    fn infix(&mut self, left: Query, mark: &str, power: u8) -> Result<Query> {
        if mark.starts_with('[') {
            return Ok(then(left, self.brackets()?));
        }
        self.expect(mark)?;
        let right = self.expression(if mark == "." && self.rest.starts_with('*') { STAR } else { power })?;
        let comparison = match mark {
            "." | "|" => return Ok(then(left, right)),
            "||" | "&&" => {
                return Ok(Query::Either { left: left.into(), stop_if: mark == "||", right: right.into() });
            }
            "==" => Comparison::Equal,
            "!=" => Comparison::NotEqual,
            "<" => Comparison::Less,
            "<=" => Comparison::LessOrEqual,
            ">" => Comparison::Greater,
            _ => Comparison::GreaterOrEqual,
        };
        Ok(Query::Compare(left.into(), comparison, right.into()))
    }

    fn brackets(&mut self) -> Result<Query> {
        if self.take("[]") {
            return Ok(then(Query::Flatten, self.projection(None, FLATTEN)?));
        }
        if self.take("[?") {
            let condition = self.expression(0)?;
            return self.expect("]").and_then(|()| self.projection(Some(condition), FILTER));
        }
        self.expect("[")?;
        if self.take("*]") {
            return self.projection(None, STAR);
        }
        if !self.rest.starts_with(|first: char| first.is_ascii_digit() || "-:".contains(first)) {
            return self.separated("]", |it| it.expression(0)).map(Query::List);
        }
        let mut bounds = Vec::new();
        while bounds.is_empty() || self.take(":") {
            bounds.push(self.take_while(|it| it.is_ascii_digit() || it == '-').parse().ok());
        }
        self.expect("]")?;
        let slice = match bounds[..] {
            [Some(index)] => return Ok(Query::Index(index)),
            [start, stop] => [start, stop, None],
            [start, stop, step] => [start, stop, step],
            _ => return Err(self.unexpected()),
        };
        Ok(then(Query::Slice(slice), self.projection(None, STAR)?))
    }

    /// What follows is applied to each item, up to a mark that binds no more tightly than `power`.
    fn projection(&mut self, condition: Option<Query>, power: u8) -> Result<Query> {
        let continues = self.take(".") || (self.rest.starts_with('[') && !self.rest.starts_with("[]"));
        let rest = if continues { self.expression(power)? } else { Query::Current };
        Ok(Query::Each(condition.map(Box::new), rest.into()))
    }

    fn separated<T>(&mut self, close: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
