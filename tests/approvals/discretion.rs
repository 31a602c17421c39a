//! Neither a submission nor a refusal shows what the caller may not read.

use crate::support::*;

fn submit(object_type: i32, reference: &str) -> String {
    format!(
        r#"mutation {{ submitArticle(input: {{objectTypeId: {object_type}, references: ["{reference}"]}}) {{ id attributes }} }}"#
    )
}

#[tokio::test]
async fn referring_to_a_work_item_needs_the_right_to_see_it() {
    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    for item in ["approved", "pending"] {
        app.deliver(new_work_item(item, json!({ "amount": 2000, "description": "Secret" }))).await;
    }
    app.person("ana", "approve").await.ask(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await;
    let sue = app.person("sue", "submit").await;
    for (object_type, item) in [(1, "approved"), (3, "approved"), (1, "pending"), (1, "unknown")] {
        for spelling in [reference(item), reference(item).replace("TELS", " tels ")] {
            assert_eq!(sue.refusal(&submit(object_type, &spelling)).await, "FORBIDDEN", "{spelling}");
        }
    }
    app.person("sue", "read,submit").await.ask(&submit(1, &reference("approved"))).await;
    assert_eq!(app.work_item("approved", "approvalStatus").await["approvalStatus"], "AUTHORIZED");
}

#[tokio::test]
async fn a_duplicate_is_named_only_to_those_who_may_read_it() {
    let app = App::start().await;
    let (trip, sue) = (submit(7, "hr~~trip~~1"), app.person("sue", "submit").await);
    sue.ask(&trip).await;
    for (caller, is_named) in [(sue, true), (app.person("tom", "submit").await, false), (app.admin.clone(), true)] {
        let error = caller.send(&trip).await["errors"][0].take();
        assert_eq!(error["extensions"]["code"], "DUPLICATE_ARTICLE");
        assert_eq!(error["message"].as_str().unwrap().contains(&FIRST_ARTICLE.to_string()), is_named, "{error}");
    }
}

#[tokio::test]
async fn an_approver_of_other_articles_learns_nothing_of_where_one_stands() {
    let app = App::start().await;
    app.require_approval("{ role = 'a' }, { role = 'b' }", &[("a", "ana"), ("b", "ben")]).await;
    app.deliver(new_work_item("1", json!({ "amount": 2000 }))).await;
    let (ana, ben, eve) =
        tokio::join!(app.person("ana", "approve"), app.person("ben", "approve"), app.person("eve", "approve"));
    let told = async || {
        let mut errors = vec![];
        for step in 1..=3 {
            errors.push(eve.send(&finish_step(FIRST_ARTICLE, step, "AUTHORIZE")).await["errors"][0].take());
        }
        errors
    };
    let before = told().await;
    assert!(before.iter().all(|error| error["extensions"]["code"] == "NOT_AN_ASSIGNEE"), "{before:?}");
    assert_eq!(ben.refusal(&finish_step(FIRST_ARTICLE, 2, "AUTHORIZE")).await, "STEP_NOT_PENDING");
    ana.ask(&finish_step(FIRST_ARTICLE, 1, "DENY")).await;
    assert_eq!(told().await, before);
    assert_eq!(app.admin.refusal(&finish_step(FIRST_ARTICLE, 1, "AUTHORIZE")).await, "STEP_ALREADY_DECIDED");
}

#[tokio::test]
async fn a_read_model_gives_an_asker_only_what_they_may_see_even_without_a_resolvers_guard() {
    use docket_domain::{Asker, Scope};
    use docket_projections::{approvals, directory, work_items};
    use docket_store::{Database, Session};

    let app = App::start().await;
    app.require_approval("{ role = 'manager' }", &[("manager", "ana")]).await;
    app.deliver(new_work_item("1", json!({ "amount": 2000 }))).await;
    app.person("ana", "approve").await.ask(r#"mutation { changeContact(input: {name: "Ana"}) { id } }"#).await;
    let database = Database::open(vec![app.database_url.parse().unwrap()], false).await.unwrap();
    let session = |person: &str, scope| Session::new(&database, &Asker::new(person.parse().unwrap(), [scope]));

    for (person, scope, articles, people) in
        [("ana", Scope::Approve, 1, 1), ("ben", Scope::Approve, 0, 0), ("ben", Scope::Read, 1, 0)]
    {
        let session = session(person, scope);
        let seen = approvals::articles(Default::default()).count(&session).await.unwrap();
        assert_eq!((seen, directory::people(None).count(&session).await.unwrap()), (articles, people), "{person}");
    }
    let refusal = work_items::list().all(&session("ana", Scope::Approve)).await.unwrap_err();
    assert!(refusal.to_string().contains("this needs the scope read"), "{refusal}");
}
