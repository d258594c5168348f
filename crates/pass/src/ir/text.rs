//! The syntax of `-passes=`: `item := name ["<" parameters ">"] ["(" item ("," item)* ")"]`.

use tinsmith_ir::MAX_NESTING;

use crate::PipelineError;

#[derive(Debug, PartialEq, Eq)]
pub struct Item<'a> {
    pub name: &'a str,
    /// What is between the angle brackets.
    pub parameters: &'a str,
    pub nested: Option<Vec<Item<'a>>>,
}

pub fn parse(text: &str) -> Result<Vec<Item<'_>>, PipelineError> {
    let mut rest = text;
    list(&mut rest, 0)
        .filter(|_| rest.is_empty())
        .ok_or_else(|| PipelineError::Invalid(format!("invalid pipeline '{text}'")))
}

fn eat(rest: &mut &str, mark: char) -> bool {
    rest.strip_prefix(mark).inspect(|after| *rest = after).is_some()
}

fn list<'a>(rest: &mut &'a str, depth: u32) -> Option<Vec<Item<'a>>> {
    let mut items = Vec::new();
    let mut more = !rest.is_empty() && !rest.starts_with(')');
    while more {
        let name;
        (name, *rest) = rest.split_at(rest.find([',', '(', ')', '<', '>']).unwrap_or(rest.len()));
        if name.is_empty() || depth > MAX_NESTING {
            return None;
        }
        let mut item = Item { name, parameters: "", nested: None };
        if eat(rest, '<') {
            (item.parameters, *rest) = rest.split_once('>')?;
        }
        if eat(rest, '(') {
            item.nested = Some(list(rest, depth + 1).filter(|_| eat(rest, ')'))?);
        }
        items.push(item);
        more = eat(rest, ',');
    }
    Some(items)
}
