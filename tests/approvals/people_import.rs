//! The directory from a spreadsheet.

use docket_domain::DEFAULT_RULES;

use crate::support::*;

const CLEAN: &str = "id,name,email,phone,role,facility,limit\n\
                     ana,Ana Ruiz,ana@example.com,+15550100,manager,north,2500\n\
                     ana,,,,director,west,\n\
                     bo,Bo Ødegård,bo@example.com,,manager,,10000.50\n";

async fn app() -> App {
    let app = App::start().await;
    let rule = "[[approvals]]\nname = 'all'\nobject_type = 1\nwhen = 'true'\nsteps = [{ role = 'manager', on_empty = 'bypass' }, { role = 'director' }]";
    app.publish_rules(&format!("{DEFAULT_RULES}[regions]\nwest = ['north', 'south']\n{rule}")).await;
    app
}

async fn import(app: &App, text: &str, options: &[&str]) -> String {
    app.run(&[&["people", "import", &app.file("people.csv", text)], options].concat()).await
}

async fn preview(app: &App, text: &str) -> Value {
    app.admin
        .ask(&format!(
            "{{ previewPeopleImport(csv: {}) {{ mistake fingerprint changes {{ kind personId what }} }} }}",
            json!(text)
        ))
        .await
}

#[tokio::test]
async fn a_dry_run_changes_nothing_and_a_second_import_nothing_more() {
    let app = app().await;
    assert!(import(&app, CLEAN, &["--dry-run"]).await.contains("director in the region west, with no limit"));
    assert_eq!(app.admin.total("roles").await, 0);
    import(&app, CLEAN, &[]).await;
    let managers = app.admin.ask(r#"{ role(id: "manager") { memberships { personId facilityId limit } } }"#).await;
    let expected = json!([{ "personId": "ana", "facilityId": "north", "limit": "2500" }, { "personId": "bo", "facilityId": null, "limit": "10000.50" }]);
    assert_eq!(managers["memberships"], expected);
    assert_eq!(app.admin.ask(r#"{ person(id: "bo") { name } }"#).await["name"], "Bo Ødegård");
    assert!(preview(&app, "id,role\nana,manager").await["mistake"].as_str().unwrap().contains("add the column limit"));
    assert_eq!([import(&app, CLEAN, &["--sync"]).await, import(&app, "id,role\nbo,manager", &[]).await], ["", ""]);
}

#[tokio::test]
async fn a_file_as_people_save_it_gives_what_a_clean_one_does() {
    let app = app().await;
    let saved = "\u{FEFF}Approvers 2027;;;\r\n\r\nID;Full name;E-mail;Phone;Role;Facility;Limit (EUR);Department\r\n\
                 ana;Ana Ruiz;ana@example.com;'+15550100;Manager;North;2.500;Sales\r\n;;;;;;;\r\n\
                 ana;Ana Ruiz;;;DIRECTOR;West;unlimited;\r\n bo ;Bo Ødegård;bo@example.com;;manager;;10.000,50 €;\r\n";
    let clean = preview(&app, CLEAN).await;
    assert_eq!((clean["changes"].as_array().unwrap().len(), &preview(&app, saved).await), (5, &clean));
}

#[tokio::test]
async fn what_is_wrong_or_doubtful_is_refused_with_its_line_and_nothing_is_imported() {
    let app = app().await;
    for (text, cause) in [
        (format!("{CLEAN}cy,,,,manager,,lots"), "line 5: \"lots\" is not a limit"),
        (format!("{CLEAN}cy,,,,manager,,-1"), "is not a limit"),
        (format!("{CLEAN}cy,,,,manager,,2,500"), "under no header"),
        (format!("{CLEAN}ana,,,,manager,north,9000"), "line 2 gives ana another limit"),
        (format!("{CLEAN}ana,,other@example.com,,,,"), "but \"ana@example.com\" above"),
        (format!("{CLEAN},Cy,,,manager,,"), "it has no id"),
        (format!("{CLEAN}cy,,,4.9171E+11,,,"), "has rounded a number"),
        (CLEAN.replace("limit", "limt"), "none is called limit"),
        ("id,role\n".into(), "no rows"),
    ] {
        assert!(preview(&app, &text).await["mistake"].as_str().unwrap().contains(cause), "{cause}");
    }
    assert!(
        app.fail(&["people", "import", &app.file("people.csv", format!("{CLEAN}cy,,cy,,,,"))]).await.contains("line 5")
    );
    assert!(
        app.fail(&["people", "import", "--sync", &app.file("people.csv", "id,name\ncy,Cy")])
            .await
            .contains("empty every role")
    );
    assert_eq!(app.admin.total("people").await, 0);
}

#[tokio::test]
async fn syncing_shows_its_effect_on_pending_steps_and_a_replaced_member_gets_no_step_bypassed() {
    let app = app().await;
    import(&app, CLEAN, &[]).await;
    app.deliver(new_work_item("1", json!({ "amount": 9000, "facilityId": "south" }))).await;
    let without_managers = "id,role,facility\nana,director,west\n";
    let shown = import(&app, without_managers, &["--sync", "--dry-run"]).await;
    assert_eq!(
        Vec::from_iter(shown.lines().last().unwrap().split_whitespace()),
        ["1000000000", "9000", "Pending", "ana", "manager"]
    );
    import(&app, &format!("{without_managers}cy,manager,\n"), &["--sync"]).await;
    assert_eq!(app.articles("1", "steps { assignees }").await[0]["steps"][0]["assignees"], json!(["cy"]));
}

#[tokio::test]
async fn changes_other_than_the_previewed_ones_are_refused() {
    let app = app().await;
    let fingerprint = preview(&app, CLEAN).await["fingerprint"].take();
    app.add_member("manager", "bo").await;
    let call = format!("mutation {{ importPeople(csv: {}, fingerprint: {fingerprint}) }}", json!(CLEAN));
    assert_eq!((app.admin.refusal(&call).await, app.admin.total("people").await), ("PREVIEW_OUTDATED".into(), 0));
}

#[tokio::test]
async fn likely_slips_are_pointed_out() {
    let app = app().await;
    app.add_member("manager", "ana").await;
    let csv = json!("id,role,facility\nAna,manger,wset");
    let preview = app.admin.ask(&format!("{{ previewPeopleImport(csv: {csv}) {{ warnings }} }}")).await;
    let named =
        preview["warnings"].as_array().unwrap().iter().map(|line| line.as_str().unwrap().split_once(": ").unwrap().1);
    assert_eq!(Vec::from_iter(named), ["manger", "wset", "ana and Ana"]);
}
