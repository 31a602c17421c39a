//! An archive's approvals.

use super::{
    approvals::{reader, requested},
    bench::{Bench, ITEM, at, id, item},
    facts::*,
    rematching::{book, under},
};
use crate::{
    ArticleStatus as Is, Reference,
    approvals::*,
    kernel::{AnyCommand, Source},
    upgrade::Upgrade,
};

fn fact(fact: Fact) -> AnyCommand {
    RecordFact { item: id(ITEM), fact }.into()
}

fn finished(article: i32, object_type: i32, status: Is) -> AnyCommand {
    let heading =
        ArticleHeading { id: article.into(), object_type, references: vec![Reference::to_work_item(&id(ITEM))] };
    ReportArticle(article.into(), ArticleReport::Finished { heading, status }).into()
}

fn opened(article: i32) -> AnyCommand {
    let request = ArticleReport::Created { object_type: 1, references: vec![Reference::to_work_item(&id(ITEM))] };
    ReportArticle(article.into(), request).into()
}

/// On Friday.
fn imported(lines: impl IntoIterator<Item = (&'static str, AnyCommand)>) -> Bench {
    let mut bench = under(&book(&[("article.amount > 10000", "ana ben"), ("article.amount > 1500", "ana")]));
    bench.until(at("Fri 08:00"));
    import(&mut bench, lines);
    bench
}

fn import(bench: &mut Bench, lines: impl IntoIterator<Item = (&'static str, AnyCommand)>) {
    (bench.source, bench.read_until) = (Source::Import, Some(at("Mon 00:00")));
    for (time, input) in lines {
        bench.apply_late(input, at(time)).unwrap();
    }
    (bench.source, bench.read_until) = (Source::Docket, None);
    bench.wake(item());
    bench.source = Source::Live;
}

#[test]
fn an_outcome_stands_with_its_own_date_in_any_order_and_nothing_is_invented() {
    for status in [Is::Authorized, Is::Denied, Is::Expired] {
        let lines = [
            ("Mon 08:00", fact(requested("12000"))),
            ("Mon 08:01", opened(77)),
            ("Tue 09:00", finished(77, 1, status)),
        ];
        for order in [&[0, 2][..], &[2, 0], &[0, 1, 2], &[2, 1, 0], &[1, 2, 0]] {
            let bench = imported(order.iter().map(|line| lines[*line].clone()));
            let (article, state) = bench.all::<Article>().remove(0);
            assert_eq!(
                (bench.standing(), bench.statuses(), article),
                (Some(status), vec![status], 77.into()),
                "{order:?}"
            );
            assert_eq!((state.amount(), state.ending.unwrap().at), ("12000".parse().ok(), at("Tue 09:00")));
            assert_eq!((bench.all::<Step>().len(), bench.outgoing.len()), (0, 0));
            let mut about_it = bench.events.iter().filter(|new| new.subject == item());
            assert!(about_it.all(|new| new.occurred_at <= at("Tue 09:00")), "{order:?}");
        }
    }
}

#[test]
fn an_imported_authorization_covers_the_same_or_less() {
    let mut bench = imported([("Mon 08:00", fact(requested("12000"))), ("Tue 09:00", finished(77, 1, Is::Authorized))]);
    assert_eq!(
        ["11000", "2000", "12001"].map(|amount| bench.after(priced(amount))),
        [Is::Authorized, Is::Authorized, Is::Pending].map(Some)
    );
}

#[test]
fn what_the_archive_leaves_open_is_asked_unless_the_work_is_over() {
    for (last, standing) in [
        (fact(status(Status::Assigned)), Some(Is::Pending)),
        (opened(77), Some(Is::Pending)),
        (finished(77, 3, Is::Authorized), Some(Is::Pending)),
        (fact(status(Status::Completed)), None),
        (fact(status(Status::Cancelled)), None),
    ] {
        assert_eq!(
            imported([("Mon 08:00", fact(requested("2000"))), ("Mon 09:00", last.clone())]).standing(),
            standing,
            "{last:?}"
        );
    }
}

#[test]
fn what_happened_after_an_imported_authorization_counts() {
    for (later, standing) in [(fact(priced("3000")), Is::Pending), (finished(78, 1, Is::Denied), Is::Denied)] {
        let lines = [
            ("Mon 08:00", fact(requested("2000"))),
            ("Wed 09:00", later),
            ("Tue 09:00", finished(77, 1, Is::Authorized)),
        ];
        assert_eq!(imported(lines).standing(), Some(standing));
    }
}

#[test]
fn an_outcome_in_a_later_file_ends_the_asking() {
    for status in [Is::Authorized, Is::Denied] {
        let mut bench = imported([("Mon 08:00", fact(requested("2000")))]);
        import(&mut bench, [("Tue 09:00", finished(77, 1, status))]);
        assert_eq!((bench.standing(), bench.statuses()), (Some(status), vec![status]));
        assert!(bench.all::<Step>().iter().all(|(_, step)| step.status == StepStatus::Cancelled));
    }
}

#[test]
fn an_archive_overrules_no_decision_made_in_docket() {
    let mut bench = imported([("Mon 08:00", fact(requested("2000")))]);
    bench.finish(1, "ana", Decision::Deny).unwrap();
    import(&mut bench, [("Tue 09:00", finished(77, 1, Is::Authorized))]);
    assert_eq!(bench.standing(), Some(Is::Denied));
}

#[test]
fn a_live_message_makes_up_for_an_import_that_was_cut_off() {
    let mut bench = under(&book(&[("article.amount > 1500", "ana")]));
    bench.source = Source::Import;
    assert_eq!(bench.after(requested("2000")), None);
    bench.source = Source::Live;
    assert_eq!(bench.after(status(Status::Assigned)), Some(Is::Pending));
}

#[test]
fn another_systems_outcome_for_another_object_type_says_nothing_of_the_work_item() {
    let mut bench = under("");
    bench.after(requested("2000"));
    bench.apply_late(finished(77, 3, Is::Authorized), at("Mon 08:00")).unwrap();
    assert_eq!(bench.standing(), None);
}

#[test]
fn an_outcome_covers_nothing_that_was_added_after_the_article_was_opened_or_finished() {
    let (raise, authorized) = (|| fact(priced("50000")), || finished(77, 1, Is::Authorized));
    for lines in [
        vec![("Tue 09:00", authorized()), ("Tue 09:00", raise())],
        vec![("Mon 08:00", opened(77)), ("Mon 12:00", raise()), ("Tue 09:00", authorized())],
        vec![("Tue 09:00", authorized()), ("Mon 12:00", raise()), ("Mon 08:00", opened(77))],
        vec![("Tue 09:00", authorized()), ("Wed 09:00", raise()), ("Thu 09:00", authorized())],
    ] {
        let bench = imported([vec![("Mon 08:00", fact(requested("2000")))], lines.clone()].concat());
        let amounts = Vec::from_iter(bench.all::<Article>().iter().map(|(_, one)| one.amount().unwrap().to_string()));
        assert_eq!((bench.standing(), amounts.join(" ")), (Some(Is::Pending), "2000 50000".into()), "{lines:?}");
    }
}

#[test]
fn the_upgrade_gives_an_outcome_only_to_the_article_that_it_was_about() {
    for (article, object_type, standing) in [(77, 1, Is::Authorized), (78, 3, Is::Pending)] {
        let mut bench = under(&book(&[("article.amount > 1500", "ana")]));
        bench.on("Mon 08:00", [requested("2000")]).apply_late(opened(77), at("Mon 08:00")).unwrap();
        // As format 1 recorded it.
        let reason = Some("another system finished it as Authorized before the import".into());
        bench.ask(&reader("admin"), CancelArticle { id: bench.last_article(), reason }).unwrap();
        bench.until(at("Wed 08:00")).source = Source::Upgrade;
        let heading =
            ArticleHeading { id: article.into(), object_type, references: vec![Reference::to_work_item(&id(ITEM))] };
        bench.apply(Upgrade::Outcome(heading, Is::Authorized, at("Tue 09:00"))).unwrap();
        bench.source = Source::Live;
        assert_eq!(bench.after(priced("1900")), Some(standing));
    }
}
