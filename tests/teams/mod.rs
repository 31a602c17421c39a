//! Contracts, teams, and work on many exceptions at once.

mod backtests;
mod bulk;
mod holidays;
mod notices;

use docket_domain::DEFAULT_RULES;

use crate::support::*;

pub const TEAMS: &str = r#"
[[contracts]]
name = "harbor gold"
customers = ["harbor"]
targets = { missing_eta = "1h" }

[[routes]]
when = "item.customerId == 'harbor'"
team = "west"
warn_at = "75%"
escalate = [{ after = "1h", to = "leads" }]

[[routes]]
when = "has(item.customerId)"
team = "east"
"#;

/// It lacks an ETA, and was created so many minutes ago.
pub fn item_of(item: impl ToString, customer: &str, minutes: i64) -> Message {
    let details = json!({ "customerId": Some(customer).filter(|name| !name.is_empty()), "serviceProviderId": "acme", "facilityId": "pier" });
    new_work_item(&item.to_string(), details).sent_at(minutes_ago(minutes)).to(EXCEPTIONS_QUEUE)
}

pub async fn with_teams(config: &str, rules: &str) -> App {
    let app = App::with_config(config).await;
    app.publish_rules(&format!("{DEFAULT_RULES}{rules}")).await;
    for (role, person) in [("west", "wes"), ("east", "eve"), ("leads", "lee")] {
        app.add_member(role, person).await;
    }
    app
}

#[tokio::test]
async fn exceptions_are_listed_and_counted_by_contract_and_team() {
    let app = with_teams("", TEAMS).await;
    app.live_through(&[item_of(1, "harbor", 70), item_of(2, "hill", 130), item_of(3, "", 130), item_of(4, "hill", 70)])
        .await;
    let expected = json!([{ "contract": "harbor gold", "target": "1h", "team": "west", "escalatedTo": null }]);
    assert_eq!(app.exceptions("1", "missing_eta", "contract target team escalatedTo").await, expected);
    let counts = app.admin.ask(r#"{ exceptionCounts(filter: {customerId: "hill"}, by: TEAM) { group count } }"#).await;
    assert_eq!(counts, json!([{ "group": "east", "count": 1 }]));
    for (person, facility) in [("near", "pier"), ("far", "dock")] {
        app.admin
            .ask(&format!(
                r#"mutation {{ addRoleMember(role: "west", personId: "{person}", facilityId: "{facility}") {{ id }} }}"#
            ))
            .await;
    }
    for (person, total) in [("wes", 2), ("near", 2), ("far", 1), ("nobody", 3)] {
        assert_eq!(
            app.person(person, "read").await.total("exceptions(filter: {myTeams: true})").await,
            total,
            "{person}"
        );
    }
    app.run(&["audit", "replay"]).await;
}

#[tokio::test]
async fn a_book_of_two_thousand_contracts_and_two_hundred_calendars_is_published_and_applied() {
    let calendars = (0..200).map(|n| {
        format!(
            "[calendars.c{n}]\nhours = {{ Mon-Sun = '00:00-24:00' }}\nholidays = {:?}\n",
            Vec::from_iter((10..28).map(|day| format!("2020-01-{day}")))
        )
    });
    let contracts = (0..2000).map(|n| {
        let targets = "missing_eta = '1bh', missed_check_in = { after = '1h', after_by_priority = { Critical = '20m' } }, tech_departed = 'off'";
        format!("[[contracts]]\nname = 'contract {n}'\ncustomers = ['customer {n}']\nfrom = '2020-01-01'\ncalendar = 'c{}'\ntargets = {{ {targets} }}\n", n % 200)
    });
    let (app, book) =
        (App::start().await, json!(format!("{DEFAULT_RULES}{}", String::from_iter(calendars.chain(contracts)))));
    let changes = app
        .admin
        .ask(&format!("mutation {{ publishRules(input: {{source: {book}, replaces: 1}}) {{ changes }} }}"))
        .await;
    assert!(changes.to_string().contains("1980 more contracts"), "{changes}");
    app.live_through(&[item_of(1, "customer 1999", 70)]).await;
    assert_eq!(app.exceptions("1", "missing_eta", "contract").await, json!([{ "contract": "contract 1999" }]));
}

#[tokio::test]
async fn a_view_is_seen_by_its_owner_and_its_team_and_deleted_only_by_its_owner() {
    let app = with_teams("", TEAMS).await;
    app.add_member("west", "wil").await;
    let (wes, wil, eve) = (
        app.person("wes", "read,dispatch").await,
        app.person("wil", "read,dispatch").await,
        app.person("eve", "read,dispatch").await,
    );
    let save = |priority| {
        format!(
            r#"mutation {{ saveView(input: {{name: "Hot", filter: {{priority: {priority}}}, orderBy: DUE_FIRST, team: "west"}}) {{ id }} }}"#
        )
    };
    wes.ask(&save("HIGH")).await;
    let delete = format!("mutation {{ deleteView(id: {}) }}", wes.ask(&save("CRITICAL")).await["id"]);
    assert_eq!(
        wil.nodes("savedViews", "filter orderBy").await,
        json!([{ "filter": { "priority": "CRITICAL" }, "orderBy": "DUE_FIRST" }])
    );
    assert_eq!((eve.total("savedViews").await, eve.refusal(&save("LOW")).await), (0, "FORBIDDEN".into()));
    assert_eq!(wil.refusal(&delete).await, "VIEW_NOT_FOUND");
    wes.ask(&delete).await;
    assert_eq!(wil.total("savedViews").await, 0);
}
