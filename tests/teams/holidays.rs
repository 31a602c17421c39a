use super::*;

fn file(events: &[&str]) -> String {
    let events = String::from_iter(events.iter().map(|event| format!("BEGIN:VEVENT\n{event}\nEND:VEVENT\n")));
    format!("BEGIN:VCALENDAR\nVERSION:2.0\n{events}END:VCALENDAR\n")
}

#[tokio::test]
async fn an_icalendar_file_becomes_the_dates_of_a_calendar() {
    let (site, text) = (
        Site::new().await,
        file(&[
            "UID:a\nSUMMARY:Thanks\n giving\nDTSTART;VALUE=DATE:20251127\nRRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH;UNTIL=20291231\nEXDATE;VALUE=DATE:20271125",
            "UID:a\nSUMMARY:Moved\nRECURRENCE-ID;VALUE=DATE:20281123\nDTSTART;VALUE=DATE:20281124",
            "SUMMARY:Closed\\n]\nDTSTART;VALUE=DATE:20261224\nDTEND;VALUE=DATE:20261226",
            "SUMMARY:New Year\nDTSTART;TZID=\"Eastern Standard Time\":20270101T000000\nDTEND;TZID=\"Eastern Standard Time\":20270102T000000",
            "SUMMARY:Called off\nSTATUS:CANCELLED\nDTSTART;VALUE=DATE:20260704",
            "SUMMARY:Meeting\nDTSTART:20260801T090000Z\nDTEND:20260801T100000Z",
        ]),
    );
    let expected = [
        ("2026-11-26", "Thanksgiving"),
        ("2026-12-24", "Closed ]"),
        ("2026-12-25", "Closed ]"),
        ("2027-01-01", "New Year"),
        ("2028-11-24", "Moved"),
    ];
    let expected =
        format!("holidays = [\n{}]\n", expected.map(|(day, name)| format!("  \"{day}\", # {name}\n")).concat());
    for saved in [text.clone(), format!("\u{FEFF}{}\r\n", text.replace('\n', "\r\n"))] {
        assert_eq!(
            site.run(&[
                "rules",
                "holidays",
                &site.file("h.ics", saved),
                "--from",
                "2026-01-01",
                "--until",
                "2028-12-31"
            ])
            .await,
            expected
        );
    }
    site.run(&["rules", "check", &site.file("rules.toml", format!("{DEFAULT_RULES}[calendars.own]\n{expected}"))])
        .await;
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_refused_with_the_cause() {
    let site = Site::new().await;
    for (text, cause) in [
        ("<html>".into(), "not an iCalendar file"),
        (file(&["SUMMARY:Odd\nDTSTART;VALUE=DATE:2026-1-1"]), "Odd: its DTSTART is no date"),
        (file(&["SUMMARY:Odd\nDTSTART;VALUE=DATE:20260101\nRRULE:FREQ=OFTEN"]), "Odd: "),
        (file(&[]), "no all-day event"),
    ] {
        let said = site.fail(&["rules", "holidays", &site.file("h.ics", text)]).await;
        assert!(said.contains(cause), "{cause} in {said}");
    }
}
