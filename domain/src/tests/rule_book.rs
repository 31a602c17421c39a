use crate::{
    DEFAULT_RULES, RULE_READER,
    approvals::{ApprovalRules, ArticleKind},
    rules::Value,
};

const RULES: &str = r#"[calendar]
days = ["Mon", "Tue"]
opens = "08:00"
[exceptions.late]
while = "item.open && item.priority == 'High'"
since = "item.createdAt"
after = "2h"
after_by_priority = { Critical = "30m" }
subject = "Late: {{ item.id }}"
[[approvals]]
name = "large"
object_type = 1
when = "article.amount > 1500"
steps = [{ role = "manager", timeout = "1h" }]
[proposals]
statuses = ["PEER_REVIEW"]
workflow = [{ from = ["draft"], to = "Peer review", on = ["PROPOSAL_SUBMITTED"] }]
"#;

#[test]
fn a_mistake_is_refused_with_its_line_and_cause() {
    RULE_READER.parse(RULES).unwrap();
    for (right, wrong, line, cause) in [
        ("\"Tue\"", "\"Tu\"", 2, "is not a day"),
        ("08:00", "8 o'clock", 3, "is not a time of day"),
        ("item.open", "item.opne", 5, "no field `opne`; did you mean `open`?"),
        ("item.open", "false && has(item.etaa)", 5, "no field `etaa`"),
        ("item.open", "open", 5, "fields are written item.NAME"),
        ("item.open", "item.eta", 5, "expected true or false, but found a time"),
        ("item.open &&", "item.open and", 5, "at character"),
        ("'High'", "'high'", 5, "priority is one of Critical, High, Normal, Low"),
        ("'High'", "1", 5, "text never equals a number"),
        ("item.open", "item.createdAt.getHours('Mars/Base') > 8", 5, "unknown time zone Mars/Base"),
        ("item.open", "item.description.matches('[')", 5, "matches"),
        ("item.open", "item.createdAt.getHours(item.timeZone) > 8 && has(item.etaa)", 5, "no field `etaa`"),
        ("item.createdAt", "item.open", 6, "must be a time"),
        ("\"2h\"", "\"2\"", 7, "is not a length of time"),
        ("after =", "aftr =", 7, "unknown field `aftr`"),
        ("Critical", "Urgent", 8, "is not one of Critical"),
        ("item.id", "item.idd", 9, "no field `idd`"),
        ("item.id", "item['idd']", 9, "undefined"),
        ("article.amount >", "article.amount * '2' >", 13, "Unsupported binary operator"),
        ("item.id }}", "item.id", 9, "syntax error"),
        ("article.amount", "article.amuont", 13, "did you mean `amount`?"),
        ("1500", "'1500'", 13, ""),
        ("timeout = \"1h\"", "timeout = \"1h\", on_timeout = \"escalate\"", 14, "needs a fallback_role"),
        ("timeout = \"1h\"", "on_timeout = \"approve\"", 14, "need a timeout"),
        ("draft", "DARFT", 17, "is neither a status"),
        ("PROPOSAL_SUBMITTED", "SUBMITTED", 17, "is not one of PROPOSAL_SUBMITTED"),
        ("steps = ", "# ", 10, "missing field `steps`"),
    ] {
        let error = RULE_READER.parse(&RULES.replacen(right, wrong, 1)).expect_err(wrong);
        assert!(error.line == line && error.cause.contains(cause), "{wrong}: {error}");
    }
}

#[test]
fn a_file_as_people_save_it_means_the_same() {
    let clean = RULE_READER.parse(DEFAULT_RULES).unwrap();
    for saved in [
        format!("\u{FEFF}{}", DEFAULT_RULES.replace('\n', "\r\n")),
        DEFAULT_RULES.replace("\"2h\"", "\"2 hours\"").replace("\"4h\"", "\"3h 60m\"").replace("9bh", "9 BH"),
        DEFAULT_RULES
            .replace("{ Critical", "{ CRITICAL")
            .replace("\"Mon\"", "\"monday\"")
            .replace("\"08:00\"", "08:00:00"),
    ] {
        assert_eq!(RULE_READER.parse(&saved).unwrap().changed_since(&clean), []);
    }
}

#[test]
fn a_text_field_may_be_read_as_a_zone_a_time_or_a_duration() {
    for condition in [
        "item.createdAt.getHours(item.timeZone) >= 17",
        "item.createdAt.getDayOfWeek(has(item.timeZone) ? item.timeZone : 'UTC') in [0, 6]",
        "timestamp(item.description) > item.createdAt + duration(item.category)",
    ] {
        assert_eq!(RULE_READER.parse(&RULES.replacen("item.open", condition, 1)).err(), None);
    }
}

#[test]
fn a_rule_matches_a_requesters_email_address_in_any_letter_case_and_other_ids_exactly() {
    for condition in [
        "article.requestedBy == 'WHO'",
        "!('WHO' != article.requestedBy)",
        "article.requestedBy in ['ana', 'WHO']",
        "article.requestedBy in {'WHO': 1} && {'WHO': true}[article.requestedBy]",
        "['WHO'].exists(one, one == article.requestedBy)",
        "article.requestedBy.startsWith('WHO') && article.requestedBy.endsWith('WHO')",
        "article.requestedBy.matches('^WHO$')",
    ] {
        for (written, given, holds) in
            [("Sam@Example.com", "SAM@example.com", true), ("Sam", "sam", false), ("Sam", "Sam", true)]
        {
            let rules =
                RULE_READER.parse(&RULES.replace("article.amount > 1500", &condition.replace("WHO", written))).unwrap();
            let attributes = [("requestedBy".into(), Value::Text(given.into()))].into();
            assert_eq!(
                rules
                    .section::<ApprovalRules>()
                    .matching(ArticleKind::WORK_ITEM, &attributes)
                    .map(|rule| rule.is_some()),
                Ok(holds),
                "{condition} for {given}"
            );
        }
    }
}
