mod backend;
mod following;
mod library;

use docket_domain::DEFAULT_RULES;

use crate::support::*;

const BO: &str = r#"{id: "23", firstName: "Bo", lastName: "Lindmark", email: "bo@example.org"}"#;

/// A facility with an open call, a user officer, and Ada's draft, of which Bo is a member.
struct Facility {
    app: App,
    officer: Client,
    ada: Client,
    call: Value,
    pk: Value,
}

impl Facility {
    async fn open(app: App) -> Self {
        app.add_member("user-officer", "olga").await;
        app.admin.ask(r#"mutation { changeContact(input: {personId: "17", name: "Ada Quill", email: "ada@example.org"}) { id } }"#).await;
        let (officer, ada) = (app.person("olga", "read,submit").await, app.person("17", "read,submit").await);
        let input = format!(r#"shortCode: "2026-1", title: "Direct access", closesAt: "{}""#, minutes_ago(-60));
        let call = officer.ask(&format!("mutation {{ createCall(input: {{{input}}}) {{ id }} }}")).await["id"].take();
        let mut facility = Self { app, officer, ada, call, pk: Value::Null };
        facility.another_draft().await;
        facility
    }

    async fn another_draft(&mut self) {
        let input = format!(r#"callId: {}, title: "Spin waves", abstract: "At 2 K.", members: [{BO}]"#, self.call);
        self.pk =
            self.ada.ask(&format!("mutation {{ createProposal(input: {{{input}}}) {{ pk }} }}")).await["pk"].take();
    }

    async fn require_review_of_hazards(&self) {
        let rule = "[[approvals]]\nname = 'safety'\nobject_type = 2\nwhen = 'article.is_hazardous'\nsteps = [{ role = 'safety' }]";
        self.app.publish_rules(&format!("{DEFAULT_RULES}{rule}")).await;
    }

    /// `PK` stands for the latest draft's key.
    fn mutation(&self, call: &str) -> String {
        format!("mutation {{ {} {{ status articleId }} }}", call.replace("PK", &self.pk.to_string()))
    }

    async fn status_after(&self, by: &Client, call: &str) -> Value {
        by.ask(&self.mutation(call)).await["status"].take()
    }
}

const SUBMIT: &str = "submitProposal(pk: PK)";
const RETITLE: &str = r#"updateProposal(input: {pk: PK, title: "Spin waves II"})"#;
const ANSWER: &str = r#"answerTopic(pk: PK, answers: [{questionId: "is_hazardous", question: "Hazardous?", dataType: "BOOLEAN", answer: true}])"#;
const ASSIGN: &str =
    r#"assignInstrument(input: {pk: PK, instrumentId: 7, shortCode: "SPEC1", allocatedSeconds: 259200})"#;
const ACCEPT: &str = "submitManagementDecision(pk: PK, decision: ACCEPTED)";
const DELETE: &str = "deleteProposal(pk: PK)";

/// A captured message under another name, `later` milliseconds after the captures, with its body edited.
fn like(sample: &str, name: &str, later: u64, edit: impl FnOnce(&mut Value)) -> Message {
    let mut message = Message::sample(&format!("useroffice{sample}")).edited(|body| {
        edit(body);
        // Tells bodies apart for `deliver`.
        body.as_object_mut().into_iter().for_each(|fields| drop(fields.insert("test".into(), json!([name, later]))));
    });
    message.properties = message.properties.with_type(name.into()).with_timestamp(1_798_698_400_000 + later);
    message
}
