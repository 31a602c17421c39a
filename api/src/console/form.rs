use std::collections::BTreeMap;

use docket_domain::approvals::StepId;
use serde_json::{Value, json};

/// A query string's or a form's fields.
pub(super) type Fields = BTreeMap<String, String>;

pub(super) fn filled<'f>(fields: &'f Fields, name: &str) -> Option<&'f String> {
    fields.get(name).filter(|text| !text.trim().is_empty())
}

pub(super) fn own_field_filter(fields: &Fields) -> Option<Value> {
    Some(json!({ filled(fields, "field")?: filled(fields, "value")? }))
}

/// A `FinishStepInput` for each field `ticked.ARTICLE/STEP`, whose value is the amount that was shown, if there was one.
pub(super) fn decisions(fields: &Fields, decision: &str) -> Value {
    let input = |name: &String| {
        let step: StepId = name.strip_prefix("ticked.")?.parse().ok()?;
        let (comment, amount) = (filled(fields, "comment"), filled(fields, name));
        Some(
            json!({ "articleId": step.article, "stepId": step.number, "decision": decision, "comment": comment, "amount": amount }),
        )
    };
    fields.keys().filter_map(input).collect()
}
