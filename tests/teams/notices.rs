use super::*;
use crate::support::zendesk::Zendesk;

#[tokio::test]
async fn a_storm_of_three_hundred_sends_each_person_a_few_messages_that_account_for_all() {
    let mail = MailServer::start(true).await;
    let app = with_teams(&format!("[delivery]\ndigest = '6s'\n{}", mail.config("password = 'right'")), TEAMS).await;
    let mut texts = app.bus.listen("OutboundSMS").await;
    app.deliver(Message::new(
        "ContactChange",
        json!({ "personId": "wes", "email": "wes@example.com", "phone": "+15550100" }),
    ))
    .await;
    app.live_through(&Vec::from_iter((0..300).map(|item| item_of(item, "harbor", 50)))).await;

    let count = |mail: &String| {
        mail.split_once(" notices from Docket").map_or(1, |(head, _)| head.rsplit(' ').next().unwrap().parse().unwrap())
    };
    let (letters, texts) = (mail.mail(), texts.drain().await);
    assert_eq!(letters.iter().map(count).sum::<usize>(), 300);
    assert!(letters.len() <= 5 && (1..=5).contains(&texts.len()), "{} and {}", letters.len(), texts.len());
    assert!(
        letters.concat().contains("/work-item?id")
            && texts[0]["text"].as_str().unwrap().starts_with("Warning: missing_eta on")
    );
    assert_eq!(app.admin.total("exceptions").await, 0);
}

#[tokio::test]
async fn an_escalation_reaches_the_lead_and_the_ticket_unless_it_is_claimed() {
    let zendesk = Zendesk::start().await;
    let app = with_teams(&zendesk.section(), &TEAMS.replace(r#"after = "1h""#, r#"after = "3s""#)).await;
    let mut texts = app.bus.listen("OutboundSMS").await;
    app.deliver(Message::new("ContactChange", json!({ "personId": "lee", "phone": "+15550100" }))).await;
    app.live_through(&[item_of(1, "harbor", 70), item_of(2, "harbor", 0)]).await;
    let raise = r#"raiseException(input: {workItemId: "2", type: "complaint"}) { id }"#;
    app.admin
        .ask(&format!(r#"mutation {{ {raise} assignException(id: "workitem:2/1", to: "admin") {{ id }} }}"#))
        .await;

    assert_eq!(texts.payload().await["text"], "Escalated, because it was not claimed within 3s: No ETA for 1");
    becomes(0, || app.count("deadlines WHERE kind = 'Escalation'")).await;
    let lee = app.person("lee", "read").await;
    assert_eq!(
        lee.nodes("exceptions(filter: {myTeams: true})", "workItemId escalatedTo").await,
        json!([{ "workItemId": "1", "escalatedTo": "leads" }])
    );
    becomes(true, async || json!(zendesk.account().tickets).to_string().contains("Escalated to leads")).await;
}
