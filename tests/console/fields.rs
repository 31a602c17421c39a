//! From a path in real messages to a field that the queue is grouped by.

use super::Browser;
use crate::{fields::*, support::*};

#[tokio::test]
async fn an_analyst_adds_two_fields_to_a_kept_draft_and_follows_them_to_the_queue() {
    let app = thirty_surveyed_items().await;
    let mut ann = Browser::signed_in(&app, "ann", "read,analyse,admin", "/rules", "").await;
    let draft = format!("{}{}", docket_domain::DEFAULT_RULES, UNHAPPY.replace("surveyedAt", "createdAt"));
    ann.does(json!([
        ["loaded"],
        ["fill", "Draft", draft],
        ["open", "/messages"],
        ["click", "INewWorkItemV1"],
        ["miss", "West"],
        ["click", "Add region to the draft"],
        ["see", "The field region is at the end"],
        ["open", "/messages?type=ISurveyReceived"],
        ["click", "Add score to the draft"],
        ["see", "The field score is at the end"],
        ["click", "Backtest"],
        ["see", "Your fields, as history would fill them"],
        ["click", "region"],
        ["click", "West"],
        ["see", "4 of 4 exceptions"],
        ["fill", "Reason", "Surveys"],
        ["click", "Publish"],
        ["see", "Filled"],
    ]))
    .await;
    app.filled().await;
    ann.does(json!([
        ["open", "/exceptions?type=unhappy&field=score"],
        ["see", "Open, by score"],
        ["fill", "Has the value", "2"],
        ["click", "Filter"],
        ["see", "2 of 2 exceptions"],
        ["click", "6 in the West scored 2"],
        ["see", "region"],
    ]))
    .await;
}

#[tokio::test]
async fn a_link_can_add_nothing_but_one_field_to_a_draft() {
    let app = App::start().await;
    for link in ["add=a%5D%0A%5B%5Bapprovals%5D&path=p", "add=a&path=p%22%7D%0A%5B%5Bapprovals%5D%5D"] {
        assert!(!app.console(&format!("rules?kind=text&message=M&{link}")).await.contains("\n[[approvals]"), "{link}");
    }
}
