//! Work items from a CSV file.

use super::*;

const CLEAN: &str = "id,created,amount,provider,assigned,checked in,completed,region,score,cost centre
A1,2026-03-25 08:00,1250.50,acme,2026-03-25 08:30,2026-03-25 14:00,2026-03-26 09:00,West,2,Küche
A2,2026-03-04 08:00,90,,,,,East,,
";
const ITEMS: &str = "SELECT id, status, created_at, amount, provider, fields FROM work_items";

async fn site() -> Site {
    let site = Site::new().await;
    site.configure(&format!("[messages.all]\nfields.authorizationNumber = 'elsewhere'\n{SURVEYS}"));
    site.publish_rules(&format!("{}{FIELDS}", docket_domain::DEFAULT_RULES)).await;
    site
}

#[tokio::test]
async fn rows_become_history_once_and_an_unknown_column_can_become_a_field_later() {
    let site = site().await;
    let file = site.file("old.csv", CLEAN);
    let plan = site.run(&["import", &file, "--dry-run"]).await;
    for words in [
        "when it became CheckedIn",
        "the field score, from ISurveyReceived",
        "kept as columns.cost centre",
        "work items: 2",
    ] {
        assert!(plan.contains(words), "{words} in {plan}");
    }
    assert_eq!(site.count("inbox").await, 0);
    site.run(&["import", &file]).await;
    let events = site.count("events").await;
    assert!(site.run(&["import", &file]).await.contains("known already: 2"));
    assert_eq!((site.count("events").await, site.count("outbox").await), (events, 0));

    let app = App::on(site).await;
    app.declare(&format!(
        "{FIELDS}[fields.centre]\ntype = 'text'\nfrom = {{ INewWorkItemV1 = 'columns.cost centre' }}"
    ))
    .await;
    let fields = json!({ "centre": "Küche", "region": "West", "score": 2, "surveyedAt": "2026-03-26T09:00:00Z" });
    let expected = json!({ "status": "COMPLETED", "amount": "1250.50", "serviceProviderId": "acme", "fields": fields });
    assert_eq!(app.work_item("A1", "status amount serviceProviderId fields").await, expected);
    let late = app.exceptions("A1", "missing_eta", "dueAt solvedAt").await;
    assert_eq!(late, json!([{ "dueAt": "2026-03-25T10:00:00Z", "solvedAt": "2026-03-25T14:00:00Z" }]));
}

#[tokio::test]
async fn a_file_as_people_save_it_gives_what_a_clean_one_does() {
    let german = "Aufträge;;\r\n\r\nID;Created At;Amount;Provider;Assigned;Check-in;Completed;Region;Score\r\n\
        A1;25.03.2026 08:00;1.250,50 €;acme;25.03.2026 08:30;25.03.2026 14:00;26.03.2026 09:00;West;2\r\n;;;\r\nA2;04.03.2026 08:00;90;;;;;East;\r\n";
    let american = "Order no\tOpened\tAmount\tVendor\tAssigned\tChecked in\tCompleted\tregion\tscore\n\
        A1\t3/25/26 8:00 AM\t$1,250.50\tacme\t3/25/26 8:30 AM\t3/25/26 2:00 PM\t3/26/26 9:00 AM\tWest\t2\nA2\t3/4/26 8:00 AM\t90\tNULL\t\t\t\tEast\n";
    let utf16 = Vec::from_iter("\u{FEFF}".encode_utf16().chain(american.encode_utf16()).flat_map(u16::to_le_bytes));
    let mut results = vec![];
    for (bytes, options) in [
        (CLEAN.into(), &[][..]),
        (format!("\u{FEFF}{german}").into_bytes(), &[]),
        (utf16, &["--column", "Order no=id"]),
    ] {
        let site = site().await;
        site.run(&[&["import", &site.file("old.CSV", bytes)], options].concat()).await;
        results.push(site.rows(ITEMS).await);
    }
    assert!(results[0].len() == 2 && results.iter().all(|rows| *rows == results[0]), "{results:#?}");
}

#[tokio::test]
async fn what_is_ambiguous_or_wrong_is_refused_with_its_line_and_nothing_is_imported() {
    let site = site().await;
    for (rows, cause) in [
        (&b"1,2026-03-01\n\n2,03/04/2026"[..], r#"line 4: created: "03/04/2026" is ambiguous"#),
        (b"1,2026-03-01\r\n\r\n2,soon\r\n", r#"line 4: created: "soon" is not a time"#),
        (b"1,25/03/2026\n2,03/25/2026", r#"line 3: created: "03/25/2026" is not day-first"#),
        (b"1,2026-03-01,\"1,250\"", r#"line 2: amount: "1,250" is ambiguous"#),
        (b"1,2026-03-01\n1,2026-03-02", "line 3: line 2 has the same id"),
        (b"1,2026-03-01,1,2026-02-01", "line 2: completed: 2026-02-01T00:00:00Z is before the creation"),
        (b"1,2026-03-01\r\r2,2026-03-01,\"5\r3,2026-03-01", "the row at line 4 is never closed"),
        (b"1,2026-03-01,#N/A", "line 2: amount: #N/A is a spreadsheet's error"),
        (b"1,2999-03-01", "line 2: "),
        (b"1.2E+11,2026-03-01", "line 2: id: the spreadsheet has rounded"),
        (b"K\xfcche,2026-03-01", "line 2 is not UTF-8"),
    ] {
        let said =
            site.fail(&["import", &site.file("old.csv", [b"id,created,amount,completed\n", rows].concat())]).await;
        assert!(said.contains(cause), "{cause} in {said}");
    }
    assert_eq!(site.count("inbox").await + site.count("dead_letters").await, 0);
    let file = site.file("old.csv", "id,created\n1,03/04/2026 10:00");
    site.run(&["import", &file, "--dates", "day-first", "--time-zone", "Europe/Berlin"]).await;
    assert_eq!(site.count("work_items WHERE created_at = '2026-04-03T08:00:00Z'").await, 1);
}

#[tokio::test]
async fn a_column_that_is_declared_later_is_read_in_its_files_spelling() {
    let site = site().await;
    let file = site.file(
        "old.csv",
        "id;created;amount;completed;weight;seen\n4711.0;25.03.2026 10:00;1.250,50;25.03.2026;1.250;03.04.2026 08:00",
    );
    assert!(site.fail(&["import", &file, "--column", "weight=amuont"]).await.contains("no column or field"));
    site.run(&["import", &file, "--time-zone", "Europe/Berlin"]).await;
    let app = App::on(site).await;
    let fields = [("kilos", "number", "weight"), ("code", "text", "weight"), ("seenAt", "time", "seen")];
    app.declare(
        &fields
            .map(|(name, kind, column)| {
                format!("[fields.{name}]\ntype = '{kind}'\nfrom.INewWorkItemV1 = 'columns.{column}'\n")
            })
            .concat(),
    )
    .await;
    assert_eq!(
        app.fields_of("4711").await,
        json!({ "kilos": 1250, "code": "1.250", "seenAt": "2026-04-03T06:00:00Z" })
    );
}
