//! Makes `requestedBy == 'Sam@Example.com'` hold for that person in any letter case.
//!
//! The field has the id's own spelling, which for an email address or a GUID is lower case. What a rule compares it with
//! is wrapped in a function that spells it the same way.

use std::sync::Arc;

use cel::{
    Env, ExecutionError, IdedExpr,
    common::{
        ast::{CallExpr, Expr, operators},
        functions::Function,
        types::DYN_TYPE,
        value::CowVal,
    },
    objects::{Key, Map},
};

use super::arithmetic::parts_of;
use crate::{PersonId, values::in_lower_case};

pub(super) const FIELD: &str = "requestedBy";
const LIKE: &str = "@like";
const PATTERN_LIKE: &str = "@patternLike";

pub(super) fn declare(env: &mut Env) {
    let functions: [(&str, Function); 2] = [
        (LIKE, |arguments| if_case_is_ignored(arguments, lowered)),
        (PATTERN_LIKE, |arguments| if_case_is_ignored(arguments, in_any_case)),
    ];
    for (name, function) in functions {
        env.add_overload(name, name, vec![DYN_TYPE, DYN_TYPE], function).expect("each is declared once");
    }
}

/// The arguments are the requester, and what to change.
fn if_case_is_ignored<'b, 'v>(
    mut arguments: Vec<CowVal<'b, 'v>>,
    change: fn(&cel::Value) -> cel::Value,
) -> Result<CowVal<'b, 'v>, ExecutionError> {
    match arguments[0].as_ref().try_into()? {
        cel::Value::String(id) if id.parse().is_ok_and(|person: PersonId| person.ignores_case()) => {
            change(&arguments[1].as_ref().try_into()?).try_into().map(CowVal::Owned)
        }
        _ => Ok(arguments.swap_remove(1)),
    }
}

fn lowered(value: &cel::Value) -> cel::Value {
    let key = |key: &Key| if let Key::String(text) = key { in_lower_case(text).into() } else { key.clone() };
    match value {
        cel::Value::String(text) => in_lower_case(text).into(),
        cel::Value::List(list) => cel::Value::List(Arc::new(list.iter().map(lowered).collect())),
        cel::Value::Map(Map { map }) => {
            cel::Value::Map(Map { map: Arc::new(map.iter().map(|(name, value)| (key(name), value.clone())).collect()) })
        }
        other => other.clone(),
    }
}

fn in_any_case(pattern: &cel::Value) -> cel::Value {
    if let cel::Value::String(pattern) = pattern { format!("(?i){pattern}").into() } else { pattern.clone() }
}

pub(super) fn ignore_case(part: &mut IdedExpr) {
    parts_of(&mut part.expr).into_iter().for_each(ignore_case);
    let Expr::Call(CallExpr { func_name, target, args }) = &mut part.expr else { return };
    let wrapper = match func_name.as_str() {
        "matches" => PATTERN_LIKE,
        "startsWith" | "endsWith" | "contains" => LIKE,
        operators::EQUALS | operators::NOT_EQUALS | operators::IN | operators::INDEX => LIKE,
        _ => return,
    };
    let mut operands: Vec<_> = target.as_deref_mut().into_iter().chain(args).collect();
    let (requester, other) = match &mut operands[..] {
        [requester, other] if is_requester(requester) => (requester, other),
        [other, requester] if is_requester(requester) && wrapper == LIKE => (requester, other),
        _ => return,
    };
    let args = vec![requester.clone(), std::mem::take(*other)];
    other.expr = Expr::Call(CallExpr { func_name: wrapper.into(), target: None, args });
}

fn is_requester(part: &IdedExpr) -> bool {
    matches!(&part.expr, Expr::Select(select) if !select.test && select.field == FIELD && matches!(select.operand.expr, Expr::Ident(_)))
}
