//! Any list or report as CSV.

use super::{get, overdue, queue_of};
use crate::support::*;

async fn rows(app: &App, address: &str) -> Vec<Vec<String>> {
    let text = get(&app.instance.url, &app.admin.token, address).await.bytes().await.unwrap();
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).from_reader(text.strip_prefix("\u{FEFF}".as_bytes()).unwrap());
    reader.deserialize().map(Result::unwrap).collect()
}

#[tokio::test]
async fn a_list_comes_whole_with_its_filters_from_whichever_page_one_is_on() {
    let app = queue_of(501).await;
    app.deliver(overdue("other", "Critical")).await;
    let file = rows(&app, "/exceptions?priority=NORMAL&type=missing_eta&cursor=before_0_9&csv=exceptions").await;
    let column = file[0].iter().position(|name| name == "workItemId").unwrap();
    let mut items = Vec::from_iter(file[1..].iter().map(|row| row[column].clone()));
    items.sort();
    assert_eq!(items, Vec::from_iter((0..501).map(|item| format!("w{item:03}"))));
}

#[tokio::test]
async fn no_text_becomes_a_formula_and_a_report_is_the_commands_file() {
    let app = App::start().await;
    app.deliver(new_work_item(
        "1",
        json!({ "description": "=1+1\n\"Ü\"", "serviceProviderId": "@acme", "amount": "12.50" }),
    ))
    .await;
    let file = rows(&app, "/work-items?csv=workItems").await;
    let cell = |name| &file[1][file[0].iter().position(|column| column == name).unwrap()];
    assert_eq!([cell("description"), cell("amount")], ["'=1+1\n\"Ü\"", "12.50"]);

    let report = get(&app.instance.url, &app.admin.token, "/reports?name=PROVIDER_SCORECARD&csv=report").await;
    assert_eq!(report.headers()["content-disposition"], r#"attachment; filename="provider_scorecard.csv""#);
    assert_eq!(report.bytes().await.unwrap(), app.run(&["report", "provider-scorecard", "--csv"]).await);
}

#[tokio::test]
async fn a_download_needs_the_lists_scope_and_a_list() {
    let app = App::start().await;
    let token = app.token("ana", "approve").await;
    for (address, status) in [
        ("/?csv=unclaimed", 403),
        ("/person?id=ben&csv=other.delegations", 403),
        ("/person?csv=me", 404),
        ("/person?csv=me.id.x", 404),
        ("/approvals?csv=", 404),
        ("/approvals?csv=myPendingSteps", 200),
    ] {
        assert_eq!(get(&app.instance.url, &token, address).await.status(), status, "{address}");
    }
}
