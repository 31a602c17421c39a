//! Running a rule's CEL.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, LazyLock, RwLock},
};

use cel::{Context, Env, ExecutionError, IdedExpr, RuntimeOptions, common::ast::Expr};
use jiff::Timestamp;

use super::{
    arithmetic,
    fields::{Attributes, FieldValues, Value},
    requester,
};
use crate::{Id, PersonId};

const MAX_ITERATIONS: u64 = 1000;
type Case = smallvec::SmallVec<[u8; 48]>;

const MAX_REMEMBERED: usize = 4096;

pub(super) static CEL: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    arithmetic::declare(&mut env);
    requester::declare(&mut env);
    Arc::new(env)
});

/// The one variable that an expression sees: `item` or `article`. A field without a value is absent.
pub(crate) struct Bindings(pub(super) Context<'static, 'static>);

impl Bindings {
    pub fn new<'a>(variable: &str, fields: impl Iterator<Item = (&'a str, &'a Value)>) -> Self {
        let fields: HashMap<&str, cel::Value> =
            fields.filter_map(|(name, value)| Some((name, to_cel(name, value.readable()?)))).collect();
        let mut context = Context::with_env(CEL.clone());
        context.add_variable_from_value(variable, fields);
        Self(context)
    }
}

fn to_cel(name: &str, value: &Value) -> cel::Value {
    match value {
        Value::Unreadable(_) => cel::Value::Null,
        Value::Flag(flag) => cel::Value::Bool(*flag),
        Value::Number(number) => arithmetic::money(*number),
        Value::Text(text) if name == requester::FIELD => text.parse::<PersonId>().as_deref().unwrap_or(text).into(),
        Value::Text(text) => (**text).into(),
        Value::Structure(json) => {
            let parsed = serde_json::from_str::<serde_json::Value>(json).ok();
            parsed.and_then(|parsed| cel::to_value(parsed).ok()).unwrap_or(cel::Value::Null)
        }
        Value::Time(time) => chrono::DateTime::from_timestamp_micros(time.as_microsecond())
            .map_or(cel::Value::Null, |time| cel::Value::Timestamp(time.fixed_offset())),
    }
}

#[derive(Debug)]
pub(crate) struct Expression {
    pub source: String,
    pub variable: &'static str,
    pub tree: IdedExpr,
    /// One bit for each built-in field that it reads or tests with `has`.
    pub reads: u64,
    pub reads_own: Vec<Id>,
    /// The built-in fields whose values it reads.
    pub reads_values: u64,
    /// Set if the whole expression is one field.
    pub lone_field: Option<usize>,
    /// Most conditions look only at flags, names and presence, so they meet few distinct cases.
    pub remembered: RwLock<foldhash::HashMap<Case, bool>>,
}

/// The fields that some expressions read.
#[derive(Debug, Default)]
pub(crate) struct Reads {
    pub built_in: u64,
    pub own: BTreeSet<Id>,
}

impl Reads {
    pub fn of<'e>(expressions: impl IntoIterator<Item = &'e Expression>) -> Self {
        let mut reads = Self::default();
        for expression in expressions {
            reads.built_in |= expression.reads;
            reads.own.extend(expression.reads_own.iter().cloned());
        }
        reads
    }

    /// `changed` are the built-in fields that differ between the two.
    pub fn any_differs<S>(&self, changed: u64, [before, after]: [&FieldValues<S>; 2]) -> bool {
        self.built_in & changed != 0 || self.own.iter().any(|name| before.own(name) != after.own(name))
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.tree == other.tree
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unanswered {
    #[error("{0} is missing")]
    Missing(Arc<String>),
    #[error("{0}")]
    Failed(String),
}

fn value(tree: &IdedExpr, bindings: &Bindings) -> Result<cel::Value, Unanswered> {
    bindings.0.resolve(tree).map_err(|error| match error {
        ExecutionError::NoSuchKey(field) => Unanswered::Missing(field),
        ExecutionError::DivisionByZero(_) => Unanswered::Failed("it divides by zero".into()),
        error => Unanswered::Failed(error.to_string()),
    })
}

fn holds(tree: &IdedExpr, bindings: &Bindings) -> Result<bool, Unanswered> {
    match value(tree, bindings)? {
        cel::Value::Bool(holds) => Ok(holds),
        _ => Err(Unanswered::Failed("its condition is neither true nor false".into())),
    }
}

/// Makes `has` fail for these fields, as reading them does.
fn doubt(part: &mut IdedExpr, is_unreadable: &impl Fn(&str) -> bool) {
    arithmetic::parts_of(&mut part.expr).into_iter().for_each(|part| doubt(part, is_unreadable));
    if let Expr::Select(select) = &mut part.expr {
        select.test &= !(matches!(select.operand.expr, Expr::Ident(_)) && is_unreadable(&select.field));
    }
}

impl Expression {
    /// `bindings` are those of the attributes. If the answer depends on a value that was sent but cannot be read, there
    /// is none: `has(article.score) && article.score < 3` must not let a garbled score pass.
    pub fn holds(&self, bindings: &Bindings, attributes: &Attributes) -> Result<bool, Unanswered> {
        let unreadable = |name: &str| attributes.get(name).filter(|value| value.readable().is_none());
        if self.reads_own.iter().all(|name| unreadable(name).is_none()) {
            return holds(&self.tree, bindings);
        }
        let mut tree = self.tree.clone();
        doubt(&mut tree, &|name| unreadable(name).is_some());
        holds(&tree, bindings).map_err(|error| match &error {
            Unanswered::Missing(name) => unreadable(name)
                .map(|value| Unanswered::Failed(format!("{name} is {}", value.in_words())))
                .unwrap_or(error),
            Unanswered::Failed(_) => error,
        })
    }

    pub fn holds_for<S>(&self, fields: &FieldValues<S>) -> Result<bool, Unanswered> {
        let evaluate = || match holds(&self.tree, &self.bindings_of(fields)) {
            Err(Unanswered::Missing(_)) => Ok(false),
            answer => answer,
        };
        let Some(case) = self.case_of(fields) else { return evaluate() };
        if let Some(known) = self.remembered.read().ok().and_then(|remembered| remembered.get(&case).copied()) {
            return Ok(known);
        }
        let holds = evaluate()?;
        if let Ok(mut remembered) = self.remembered.write() {
            if remembered.len() >= MAX_REMEMBERED {
                remembered.clear();
            }
            remembered.insert(case, holds);
        }
        Ok(holds)
    }

    pub fn time_for<S>(&self, fields: &FieldValues<S>) -> Result<Option<Timestamp>, Unanswered> {
        if let Some(index) = self.lone_field {
            return Ok(if let Some(Value::Time(time)) = fields.values[index] { Some(time) } else { None });
        }
        let time = match value(&self.tree, &self.bindings_of(fields)) {
            Ok(cel::Value::Timestamp(time)) => Timestamp::from_microsecond(time.timestamp_micros()).ok(),
            Ok(_) => None,
            Err(Unanswered::Missing(_)) => return Ok(None),
            Err(failure) => return Err(failure),
        };
        time.map(Some).ok_or_else(|| Unanswered::Failed("its `since` gives no time".into()))
    }

    fn bindings_of<S>(&self, fields: &FieldValues<S>) -> Bindings {
        let own = self.reads_own.iter().filter_map(|name| Some((&**name, fields.own(name)?)));
        Bindings::new(self.variable, fields.present(self.reads).chain(own))
    }

    /// All that the expression can see of an item, unless that includes values that rarely repeat.
    fn case_of<S>(&self, fields: &FieldValues<S>) -> Option<Case> {
        let (mut case, mut unread) = (Case::new(), self.reads);
        while unread != 0 {
            let bit = unread.trailing_zeros();
            unread &= unread - 1;
            match fields.values.get(bit as usize)? {
                Some(_) if self.reads_values >> bit & 1 == 0 => case.push(1),
                value => add_to_case(&mut case, value.as_ref())?,
            }
        }
        self.reads_own.iter().try_for_each(|name| add_to_case(&mut case, fields.own(name)))?;
        Some(case)
    }
}

fn add_to_case(case: &mut Case, value: Option<&Value>) -> Option<()> {
    match value {
        None => case.push(0),
        Some(Value::Flag(flag)) => case.push(2 + u8::from(*flag)),
        Some(Value::Text(text)) if text.len() <= 32 => {
            case.push(4 + text.len() as u8);
            case.extend_from_slice(text.as_bytes());
        }
        Some(_) => return None,
    }
    Some(())
}
