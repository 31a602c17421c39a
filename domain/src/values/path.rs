//! A field's place in a payload, such as `order.lines[0].code`.

use serde_json::{Value, json};

/// Publishing to an index pads the list up to it.
const MAX_INDEX: usize = 9999;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step<'a> {
    Name(&'a str),
    /// From 0.
    Index(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum PathError {
    #[error("a name is empty, or begins or ends with a space")]
    Name,
    #[error("it must begin with a field's name, not with $ or /")]
    Root,
    #[error("an index is a number from 0 to {MAX_INDEX} in brackets")]
    Index,
}

pub fn steps(path: &str) -> impl Iterator<Item = Result<Step<'_>, PathError>> {
    path.split('.').flat_map(|part| {
        let mut pieces = part.split('[');
        pieces.next().map(name).into_iter().chain(pieces.map(index))
    })
}

pub fn check(path: &str) -> Result<(), PathError> {
    match steps(path).next() {
        Some(Ok(Step::Name(first))) if first == "$" || first.starts_with('/') => Err(PathError::Root),
        _ => steps(path).try_for_each(|step| step.map(drop)),
    }
}

fn name(text: &str) -> Result<Step<'_>, PathError> {
    match text {
        _ if text.is_empty() || text.trim() != text => Err(PathError::Name),
        _ if text.contains(']') => Err(PathError::Index),
        name => Ok(Step::Name(name)),
    }
}

/// `text` is what follows an opening bracket.
fn index(text: &str) -> Result<Step<'_>, PathError> {
    let number = text.strip_suffix(']').and_then(|digits| digits.parse().ok());
    number.filter(|number| *number <= MAX_INDEX).map(Step::Index).ok_or(PathError::Index)
}

/// The place that a path leads to, which is made if need be.
pub fn place<'v>(root: &'v mut Value, path: &str) -> &'v mut Value {
    steps(path).flatten().fold(root, made_inside)
}

/// Makes `parent` an object or a long enough list, if it is not one yet.
fn made_inside<'v>(parent: &'v mut Value, step: Step) -> &'v mut Value {
    match step {
        Step::Name(name) => {
            if !parent.is_object() {
                *parent = json!({});
            }
            &mut parent[name]
        }
        Step::Index(index) => {
            let mut list = parent.as_array_mut().map(std::mem::take).unwrap_or_default();
            list.resize(list.len().max(index + 1), Value::Null);
            *parent = list.into();
            &mut parent[index]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_names_and_indexes() {
        let expected =
            [Step::Name("$type"), Step::Name("trade codes"), Step::Index(0), Step::Index(12), Step::Name("id")];
        assert_eq!(steps("$type.trade codes[0][12].id").collect::<Result<Vec<_>, _>>(), Ok(expected.into()));
    }

    #[test]
    fn what_would_silently_find_nothing_is_refused() {
        for (paths, error) in [
            (&["", "a..b", "a.", ".a", "[0]", "a.[0]", "a. b", "a [0]"][..], PathError::Name),
            (&["$.a", "$[0]", "/a/b"], PathError::Root),
            (&["a[", "a[]", "a[0", "a]", "a[-1]", "a[*]", "a['b']", "a[0]b", "a[10000]"], PathError::Index),
        ] {
            paths.iter().for_each(|path| assert_eq!(check(path), Err(error), "{path}"));
        }
    }
}
