use super::*;

#[tokio::test]
async fn a_backtest_counts_each_teams_load_by_the_claims_that_really_happened() {
    let app = App::start().await;
    // The first is answered after its warning. The second and third are raised, and the fourth only under the draft.
    let answer = eta("1", minutes_ago(-600)).sent_at(minutes_ago(20)).to(EXCEPTIONS_QUEUE);
    let items = [
        item_of(1, "harbor", 70),
        answer,
        item_of(2, "harbor", 130),
        item_of(3, "hill", 130),
        item_of(4, "harbor", 70),
    ];
    app.live_through(&items).await;
    app.admin.ask(r#"mutation { claimException(id: "workitem:2/1") { id } }"#).await;
    let claimed_at = jiff::Timestamp::now();
    // The second is due 70 minutes ago, so one level passes before its claim, and the other just after.
    let after =
        claimed_at.duration_since(plus_minutes(items[2].envelope["sentTime"].as_str().unwrap().parse().unwrap(), 60));
    let levels =
        format!(r#"{{ after = "5m", to = "leads" }}, {{ after = "{}ms", to = "directors" }}"#, after.as_millis() + 1);
    let draft = app
        .file("draft.toml", format!("{DEFAULT_RULES}{}", TEAMS.replace(r#"{ after = "1h", to = "leads" }"#, &levels)));

    let load = app.run(&["backtest", &draft, "--load", "--csv"]).await;
    assert_eq!(
        Vec::from_iter(load.lines().skip(1)),
        [",2,0,0,0,0,0,0,0", "east,0,1,0,0,0,0,0,0", "west,0,2,0,3,0,2,0,1"]
    );
    assert!(app.run(&["backtest", &draft, "--load", "customer", "--csv"]).await.contains("harbor,1,2,0,3,0,2,0,1"));
    assert!(
        app.run(&["backtest", &draft, "--by", "contract", "--csv"]).await.contains("missing_eta,harbor gold,0,2,1,0,1")
    );
    assert!(app.run(&["backtest", &draft]).await.contains("The role leads has no members"));
    assert!(
        app.run(&["rules", "diff", &draft])
            .await
            .starts_with("# It adds the contract harbor gold.\n# It adds a route to east.")
    );
}
