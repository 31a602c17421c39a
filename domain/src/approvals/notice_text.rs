//! The rule book's `[approval_notice]`: what an approver is told of a step.

use std::sync::LazyLock;

use jiff::Timestamp;
use serde::Deserialize;

use super::{Article, Person, Step, StepId};
use crate::{
    PersonId, Text,
    kernel::{Decided, Subject, UnitOfWork},
    rules::{Document, Located, Mistake, Rules, Section, TemplateValues, Templates, Value, Variable, Written},
    service_contracts::zone_of,
    work_items::{ItemState, OwnFields, article_fields},
};

const MAX_VALUE_CHARS: usize = 500;
const MAX_SUBJECT_CHARS: usize = 200;

const SUBJECT: &str = "Article {{ articleId }} awaits your decision";
const BODY: &str = "{{ subject }} (step {{ stepId }}, {{ role }}).\
    {% if workItemId %}\nWork item: {{ workItemId }}{% endif %}\
    {% if about %}\nAbout: {{ about }}{% endif %}\
    {% if article.facilityId %}\nFacility: {{ article.facilityId }}{% endif %}\
    {% if article.amount %}\nAmount: {{ article.amount }}{% endif %}\
    {% if article.notToExceed %}\nNot to exceed: {{ article.notToExceed }}{% endif %}\
    {% if dueAt %}\nDecide by: {{ dueAt }}{% endif %}\
    {% if requester %}\nRequested by: {{ requester }}{% endif %}\
    {% if article.description %}\nDescription: {{ article.description }}{% endif %}\
    {% if answer %}\nAnswer: {{ answer }}{% endif %}";

/// Beside `article` and `dueAt`.
const TEXTS: [&str; 8] = ["articleId", "stepId", "role", "workItemId", "about", "requester", "answer", "subject"];

static DEFAULT: LazyLock<Templates> = LazyLock::new(|| {
    let mut templates = Templates::new();
    for (part, source) in [("subject", SUBJECT), ("body", BODY)] {
        templates.add(part, source, &article(&OwnFields::default()), &examples()).expect("the defaults are valid");
    }
    templates
});

#[derive(Debug, Default)]
pub(super) struct NoticeText {
    written: [Option<String>; 2],
    templates: Option<Templates>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct NoticeSection {
    subject: Option<Written>,
    body: Option<Written>,
}

fn article(own: &OwnFields) -> Variable<ItemState> {
    Variable { name: "article", fields: article_fields(), own: own.examples(), is_open: false }
}

fn examples() -> Vec<(&'static str, Value)> {
    TEXTS
        .map(|name| (name, Value::Text("1".into())))
        .into_iter()
        .chain([("dueAt", Value::Time(Timestamp::UNIX_EPOCH))])
        .collect()
}

impl Section for NoticeText {
    fn compile(document: &mut Document, earlier: &Rules) -> Result<Self, Mistake> {
        let (NoticeSection { subject, body }, mut templates) = (document.take("approval_notice")?, None);
        for (part, written) in [("subject", &subject), ("body", &body)] {
            let mut add = |source: &String| {
                templates.get_or_insert_with(Templates::new).add(
                    part,
                    source,
                    &article(&earlier.section()),
                    &examples(),
                )
            };
            written.iter().try_for_each(|written| written.read(&mut add))?;
        }
        Ok(Self { written: [subject, body].map(|part| part.map(Written::into_inner)), templates })
    }

    /// It alone makes no book.
    fn is_empty(&self) -> bool {
        true
    }

    fn changes(&self, _: &Rules, old: &Rules) -> Vec<String> {
        Vec::from_iter((self.written != old.section::<Self>().written).then(|| "changes the approvers' notice".into()))
    }
}

/// So that what someone wrote cannot pose as another line.
pub(super) fn one_line(text: &str) -> Text {
    Text::excerpt_of(&Vec::from_iter(text.split_whitespace()).join(" "), MAX_VALUE_CHARS)
}

/// People choose their own names, so the id comes first.
pub(super) fn named(unit: &UnitOfWork, person: &PersonId) -> Decided<String> {
    let name = Person::of(unit, person)?.contact.name.as_deref().map(one_line);
    Ok(name.map_or(person.to_string(), |name| format!("{person} ({name})")))
}

/// Its subject and body. A template that fails on this article gives way to the default.
pub(super) fn for_step(
    unit: &UnitOfWork,
    subject: &Subject,
    id: StepId,
    is_reminder: bool,
) -> Decided<(String, String)> {
    let (article, step) = (unit.get::<Article>(subject, &id.article)?, unit.get::<Step>(subject, &id)?);
    let in_one_line =
        |value: &Value| if let Value::Text(text) = value { Value::Text(one_line(text)) } else { value.clone() };
    let fields = Vec::from_iter(
        article.attributes().iter().filter_map(|(name, value)| Some((name, in_one_line(value.readable()?)))),
    );
    let texts = [
        Some(id.article.to_string()),
        Some(id.number.to_string()),
        Some(step.role().to_string()),
        article.submission.work_item_id().map(|item| item.to_string()),
        article.submission.charge().map(|charge| charge.to_string()),
        article.owners().next().map(|person| named(unit, &person)).transpose()?,
        article.conversation.last().and_then(|remark| Some(remark.comment.as_ref()?.to_string())),
    ];
    let texts = std::iter::zip(TEXTS, texts).filter_map(|(name, text)| Some((name, Value::Text(one_line(&text?)))));
    let mut others = Vec::from_iter(texts.chain(step.timer.map(|timer| ("dueAt", Value::Time(timer.due_at)))));

    let (own, zone) = (NoticeText::of(unit), &zone_of(&Rules::of(unit), unit.state(subject)?));
    let render = |part, others: &[_]| {
        let values = TemplateValues {
            variable: "article",
            fields: fields.iter().map(|(name, value)| (name.as_str(), value)).collect(),
            others,
            zone,
        };
        own.templates
            .iter()
            .chain([&*DEFAULT])
            .find_map(|templates| templates.render(part, &values))
            .unwrap_or_default()
    };
    let title = Text::excerpt_of(&one_line(&render("subject", &others)), MAX_SUBJECT_CHARS);
    let title = match title.strip_prefix("Article ") {
        _ if !is_reminder => title.to_string(),
        Some(rest) => format!("Reminder: article {rest}"),
        None => format!("Reminder: {title}"),
    };
    others.push(("subject", Value::Text(title.as_str().into())));
    Ok((title, render("body", &others).to_string()))
}
