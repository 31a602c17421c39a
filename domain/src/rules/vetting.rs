//! Finds an expression's mistakes before it is published.
//!
//! The CEL crate has no type checker, and `&&` hides errors on the side it skips. So every part of
//! the expression is run by itself, on an example that has all fields.

use cel::{
    Context, ExecutionError, IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, SelectExpr, operators},
};

use super::{
    arithmetic::{made_exact, parts_of},
    expression::{Bindings, CEL, Expression},
    fields::{Accessor, Field, FieldValues, Value, Variable},
    requester,
};
use crate::Id;

const MAX_EXPRESSION_BYTES: usize = 2000;

#[derive(Clone, Copy)]
pub(crate) enum Expected {
    Condition,
    Time,
}

pub(crate) fn vet<S>(source: &str, variable: &Variable<S>, expected: Expected) -> Result<Expression, String> {
    if source.len() > MAX_EXPRESSION_BYTES {
        return Err(format!("an expression can have at most {MAX_EXPRESSION_BYTES} bytes"));
    }
    let program = CEL.compile(source).map_err(|failure| match failure.errors.first() {
        Some(error) => format!("at character {}: {}", error.pos.1, error.msg),
        None => failure.to_string(),
    })?;
    let mut tree = made_exact(&program);
    join_other_variables(&mut tree, variable);
    let bindings = Bindings::new(variable.name, FieldValues::example(variable).all());
    let mut vetting =
        Vetting { variable, reads: 0, reads_values: 0, reads_own: vec![], texts_read: 0, excused: vec![] };
    match (expected, vetting.part(&tree, &bindings.0)?) {
        (_, None) | (Expected::Time, Some(cel::Value::Timestamp(_))) => {}
        (Expected::Time, Some(other)) => return Err(format!("this must be a time, but is {}", kind(&other))),
        (_, Some(cel::Value::Bool(_))) => {}
        (_, Some(other)) => return Err(format!("this must be true or false, but is {}", kind(&other))),
    }
    let lone_field = vetting.field_of(&tree);
    requester::ignore_case(&mut tree);
    let Vetting { reads, reads_values, reads_own, .. } = vetting;
    Ok(Expression {
        source: source.into(),
        variable: variable.name,
        tree,
        reads,
        reads_own,
        reads_values,
        lone_field,
        remembered: Default::default(),
    })
}

/// Reads `exception.type` as a field of the variable with that whole name, so that one map holds all values.
fn join_other_variables<S>(part: &mut IdedExpr, variable: &Variable<S>) {
    parts_of(&mut part.expr).into_iter().for_each(|part| join_other_variables(part, variable));
    if let Expr::Select(select) = &mut part.expr
        && let Expr::Ident(other) = &mut select.operand.expr
        && let whole = format!("{other}.{}", select.field)
        && variable.names().any(|name| name == whole)
    {
        (*other, select.field) = (variable.name.into(), whole);
    }
}

/// "`item` has no field `etaa`", with the nearest name if one is near.
pub(super) fn no_such_field<S>(variable: &Variable<S>, name: &str) -> String {
    let hint = nearest(name, variable.names()).map(|near| format!("; did you mean `{near}`?"));
    format!("{} has no field `{name}`{}", variable.name, hint.unwrap_or_default())
}

pub(crate) fn nearest<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    let distance = |known: &&str| strsim::damerau_levenshtein(&known.to_lowercase(), &name.to_lowercase());
    known.filter(|known| distance(known) <= 1 + known.len() / 8).min_by_key(distance)
}

struct Vetting<'v, S: 'static> {
    variable: &'v Variable<S>,
    reads_own: Vec<Id>,
    reads: u64,
    reads_values: u64,
    /// How often a text field has been read so far.
    texts_read: usize,
    /// Errors that come from the example's text, which is no zone, time or pattern.
    excused: Vec<ExecutionError>,
}

impl<S> Vetting<'_, S> {
    /// The part's value on the example, if it has one there.
    fn part(&mut self, part: &IdedExpr, context: &Context) -> Result<Option<cel::Value>, String> {
        match &part.expr {
            Expr::Ident(name) if name == self.variable.name => {
                return Err(format!("name a field, as in {name}.amount"));
            }
            Expr::Select(select) if self.is_variable(&select.operand) => self.field(select)?,
            Expr::Select(select) => drop(self.part(&select.operand, context)?),
            Expr::Call(call) => self.call(part, call, context)?,
            Expr::Comprehension(comprehension) => self.comprehension(comprehension, context)?,
            Expr::List(list) => list.elements.iter().try_for_each(|element| self.part(element, context).map(drop))?,
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.part(&entry.key, context)?;
                        self.part(&entry.value, context)?;
                    }
                }
            }
            Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
        }
        match context.resolve(part) {
            Ok(value) => Ok(Some(value)),
            // These depend on the example's values, not on the rule.
            Err(ExecutionError::NoSuchKey(_) | ExecutionError::DivisionByZero(_)) => Ok(None),
            Err(error) if self.excused.contains(&error) => Ok(None),
            Err(ExecutionError::UndeclaredReference(name)) => {
                Err(format!("`{name}` is unknown; fields are written {}.NAME", self.variable.name))
            }
            Err(error) => Err(error.to_string()),
        }
    }

    fn is_variable(&self, part: &IdedExpr) -> bool {
        matches!(&part.expr, Expr::Ident(name) if name == self.variable.name)
    }

    fn field_of(&self, part: &IdedExpr) -> Option<usize> {
        match &part.expr {
            Expr::Select(select) if !select.test && self.is_variable(&select.operand) => self.index_of(&select.field),
            _ => None,
        }
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        self.variable.fields.iter().position(|field| field.name == name)
    }

    fn field(&mut self, select: &SelectExpr) -> Result<(), String> {
        match self.index_of(&select.field) {
            Some(bit) => {
                self.reads |= 1 << bit;
                self.reads_values |= u64::from(!select.test) << bit;
                self.texts_read +=
                    usize::from(matches!(self.variable.fields[bit].accessor, Accessor::Text(_) | Accessor::Id));
                Ok(())
            }
            None => {
                match self.variable.own.iter().flat_map(|own| own.iter()).find(|(name, _)| ***name == *select.field) {
                    Some((name, example)) => {
                        self.reads_own.extend((!self.reads_own.contains(name)).then(|| name.clone()));
                        self.texts_read += usize::from(matches!(example, Value::Text(_)));
                        Ok(())
                    }
                    // A new own field must not make a rule about a submitted attribute look like a typo.
                    None if self.variable.is_open
                        && nearest(&select.field, self.variable.fields.iter().map(|field| field.name)).is_none() =>
                    {
                        Ok(())
                    }
                    None => Err(no_such_field(self.variable, &select.field)),
                }
            }
        }
    }

    fn call(&mut self, whole: &IdedExpr, call: &CallExpr, context: &Context) -> Result<(), String> {
        if let Some(target) = &call.target {
            self.part(target, context)?;
        }
        let texts_before = self.texts_read;
        let values = call.args.iter().map(|argument| self.part(argument, context)).collect::<Result<Vec<_>, _>>()?;
        if self.texts_read > texts_before
            && values.iter().all(|value| matches!(value, Some(cel::Value::String(_))))
            && let Err(error @ ExecutionError::FunctionError { .. }) = context.resolve(whole)
        {
            self.excused.push(error);
        }
        let wrong_kind = |wanted: &str, values: &[Option<cel::Value>]| {
            let wrong = values.iter().flatten().map(kind).find(|kind| *kind != wanted);
            wrong.map_or(Ok(()), |wrong| Err(format!("expected {wanted}, but found {wrong}")))
        };
        match (call.func_name.as_str(), &call.args[..], &values[..]) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, ..) => wrong_kind("true or false", &values),
            (operators::CONDITIONAL, _, [_, Some(then), _]) => wrong_kind(kind(then), &values[2..]),
            (operators::EQUALS | operators::NOT_EQUALS, [left, right], [Some(first), Some(second)]) => {
                self.comparison(left, first, right, second)?;
                self.comparison(right, second, left, first)
            }
            (operators::IN, [left, right], [Some(value), Some(cel::Value::List(list))]) => {
                list.iter().try_for_each(|element| self.comparison(left, value, right, element))
            }
            _ => Ok(()),
        }
    }

    /// CEL lets anything be compared with anything, so a mistake here would just never match.
    fn comparison(
        &self,
        left: &IdedExpr,
        value: &cel::Value,
        right: &IdedExpr,
        other: &cel::Value,
    ) -> Result<(), String> {
        if kind(value) != kind(other) {
            return Err(format!("{} never equals {}", kind(value), kind(other)));
        }
        match (self.field_of(left).map(|index| &self.variable.fields[index]), &right.expr, other) {
            (
                Some(Field { name, accessor: Accessor::Name(names, _), .. }),
                Expr::Literal(_) | Expr::List(_),
                cel::Value::String(text),
            ) if !names.contains(&text.as_str()) => {
                Err(format!("{name} is one of {}, never {text:?}", names.join(", ")))
            }
            _ => Ok(()),
        }
    }

    fn comprehension(&mut self, comprehension: &ComprehensionExpr, context: &Context) -> Result<(), String> {
        let element = match self.part(&comprehension.iter_range, context)? {
            Some(cel::Value::List(list)) => list.first().cloned(),
            _ => None,
        };
        let (Some(element), Some(start)) = (element, self.part(&comprehension.accu_init, context)?) else {
            return Err("only a list that is written out, or a field of the type list, can be searched".into());
        };
        let mut inner = context.new_inner_scope();
        inner.add_variable_from_value(&comprehension.iter_var, element);
        inner.add_variable_from_value(&comprehension.accu_var, start);
        self.part(&comprehension.loop_step, &inner).map(drop)
    }
}

fn kind(value: &cel::Value) -> &'static str {
    match value {
        cel::Value::Bool(_) => "true or false",
        cel::Value::Int(_) | cel::Value::UInt(_) | cel::Value::Float(_) | cel::Value::Opaque(_) => "a number",
        cel::Value::String(_) => "text",
        cel::Value::Timestamp(_) => "a time",
        cel::Value::Duration(_) => "a duration",
        cel::Value::List(_) => "a list",
        cel::Value::Null => "null (test for a missing field with has)",
        _ => "something else",
    }
}
