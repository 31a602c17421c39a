//! Each default rule: raised on time, not raised when answered in time, solved by each of its answers.

use jiff::SignedDuration;

use super::{
    bench::{Bench, at, id},
    facts::{AttachmentKind as Kind, BidStatus as Bid, ExtensionStatus as Nte, Status::*, *},
};
use crate::{
    DEFAULT_RULES, RULE_READER,
    exceptions::{CHECKS, ExceptionRules},
};

/// The item is created on Monday at 14:00, and `causes` occur at 15:00.
struct Case {
    details: Details,
    causes: Vec<Fact>,
    due: &'static str,
    /// The same for a Critical item.
    due_if_critical: Option<&'static str>,
    answers: Vec<Fact>,
    no_answers: Vec<Fact>,
    ends_on_completion: bool,
}

fn case(
    causes: impl Into<Vec<Fact>>,
    due: &'static str,
    critical: &'static str,
    answers: impl Into<Vec<Fact>>,
) -> Case {
    Case {
        details: with_provider(),
        causes: causes.into(),
        due,
        due_if_critical: Some(critical).filter(|time| !time.is_empty()),
        answers: answers.into(),
        no_answers: vec![Fact::UnknownStatusReported { status: "Teleported".into() }],
        ends_on_completion: true,
    }
}

impl Case {
    fn on(self, details: Details) -> Self {
        Self { details, ..self }
    }

    fn but_not(mut self, facts: impl IntoIterator<Item = Fact>) -> Self {
        self.no_answers.extend(facts);
        self
    }

    fn begun(&self, details: Details) -> Bench {
        let mut bench = Bench::new();
        bench.on("Mon 14:00", [created(details)]);
        if !self.causes.is_empty() {
            bench.on("Mon 15:00", self.causes.clone());
        }
        bench
    }

    fn all_answers(&self) -> impl Iterator<Item = Fact> {
        let completion = self.ends_on_completion.then(|| status(Completed));
        self.answers.clone().into_iter().chain(completion).chain([status(Cancelled)])
    }

    fn is_raised_on_time(&self, rule: &str) {
        let critical = Details { priority: Some(Priority::Critical), ..self.details.clone() };
        for (details, due) in [(self.details.clone(), Some(self.due)), (critical, self.due_if_critical)] {
            let mut bench = self.begun(details);
            let Some(due) = due.map(at) else {
                assert_eq!(bench.until(at("Sun 23:00")).open(rule), [false; 0]);
                continue;
            };
            assert_eq!(bench.until(due - SignedDuration::from_secs(1)).open(rule), [false; 0]);
            assert_eq!(bench.until(due).open(rule), [true]);
            let raised = bench.exceptions(rule).remove(0).raised;
            assert_eq!(raised.due_at, due);
            assert!(raised.subject.contains('1') && !raised.subject.contains(rule), "{}", raised.subject);
            assert_ne!(raised.comment, raised.subject);
            for fact in self.no_answers.clone() {
                bench.late(bench.now, fact);
            }
            assert_eq!(bench.until(at("Sun 23:00")).open(rule), [true]);
        }
    }

    fn is_not_raised_when_answered_in_time(&self, rule: &str) {
        for answer in self.all_answers() {
            let mut bench = self.begun(self.details.clone());
            bench.until(at(self.due) - SignedDuration::from_secs(1));
            bench.late(bench.now, answer.clone());
            assert_eq!(bench.until(at("Sun 23:00")).open(rule), [false; 0], "{answer:?}");
        }
    }

    fn is_solved_by_each_answer(&self, rule: &str) {
        for answer in self.all_answers() {
            let mut bench = self.begun(self.details.clone());
            bench.on("Fri 12:00", [answer.clone()]).until(at("Sun 23:00"));
            assert_eq!(bench.open(rule), [false], "{answer:?}");
            let solution = bench.exceptions(rule).remove(0).solution.unwrap();
            assert_eq!((solution.at, solution.solved_by()), (at("Fri 12:00"), "Solved by TBS"), "{answer:?}");
        }
    }
}

fn new_eta() -> Fact {
    eta(at("Sun 22:00"))
}

fn workflow(workflow: Workflow) -> Details {
    Details { workflow: Some(workflow), ..with_provider() }
}

fn parts_expected(time: &str) -> Fact {
    Fact::StatusChanged(StatusChange { parts_expected_at: Some(at(time)), ..PartsOrdered.into() })
}

macro_rules! rules {
    ($($rule:ident: $case:expr;)*) => {
        $(mod $rule {
            use super::*;

            #[test]
            fn is_raised_on_time() {
                $case.is_raised_on_time(stringify!($rule));
            }

            #[test]
            fn is_not_raised_when_answered_in_time() {
                $case.is_not_raised_when_answered_in_time(stringify!($rule));
            }

            #[test]
            fn is_solved_by_each_answer() {
                $case.is_solved_by_each_answer(stringify!($rule));
            }
        })*

        #[test]
        fn these_are_all_the_rules_and_each_has_its_check() {
            let rules = &RULE_READER.parse(DEFAULT_RULES).unwrap().section::<ExceptionRules>().all;
            let tested = std::iter::zip([$(stringify!($rule)),*], CHECKS).map(|(rule, check)| (id(rule), Some(id(check))));
            assert_eq!(Vec::from_iter(rules.iter().map(|rule| (rule.name.clone(), rule.check.clone()))), Vec::from_iter(tested));
        }
    };
}

rules! {
    sp_not_assigned: case([], "Mon 15:00", "Mon 14:15", [status(Assigned)]).on(Details::default());
    missing_eta: case([], "Mon 16:00", "Mon 14:30", [new_eta(), status(CheckedIn)]).but_not([status(Assigned)]);
    notify_customer_of_missing_eta: case([], "Mon 18:00", "Mon 15:00", [new_eta(), status(CheckedIn)]);
    missed_check_in:
        case([eta(at("Mon 18:00"))], "Mon 20:00", "Mon 20:00", [status(CheckedIn), new_eta(), status(WorkDone)])
            .but_not([eta(at("Mon 18:00"))]);
    missed_checkout: case([status(CheckedIn)], "Tue 03:00", "Tue 03:00", [status(CheckedOut)]).but_not([new_eta()]);
    tech_departed: case(
        [status(CheckedIn), status(CheckedOut)], "Mon 17:00", "Mon 17:00",
        [status(WorkDone), status(PartsNeeded), status(PartsOrdered), status(BidNeeded), bid("a", Bid::Requested), new_eta()],
    );
    parts_not_ordered: case([status(PartsNeeded)], "Tue 15:00", "Tue 00:00", [status(PartsOrdered), status(WorkDone)]);
    parts_lead_time_passed:
        case([parts_expected("Tue 10:00")], "Wed 10:00", "Tue 19:00", [new_eta(), status(CheckedIn), status(WorkDone)]);
    bid_request_not_created:
        case([status(BidNeeded)], "Tue 10:00", "Mon 19:00", [bid("a", Bid::Requested), bid("a", Bid::Received)]);
    bid_not_received: case(
        [bid("a", Bid::Requested)], "Wed 15:00", "",
        [bid("a", Bid::Received), bid("a", Bid::Declined), bid("a", Bid::Cancelled)],
    ).on(workflow(Workflow::C2Q)).but_not([bid("b", Bid::Received)]);
    critical_c2q_bid_not_received: case(
        [bid("a", Bid::Requested)], "Mon 19:00", "Mon 19:00",
        [bid("a", Bid::Received), bid("a", Bid::Declined), bid("a", Bid::Cancelled)],
    ).on(Details { priority: Some(Priority::Critical), ..workflow(Workflow::C2Q) });
    bid_not_automated: case(
        [bid("a", Bid::Received)], "Mon 16:00", "Mon 16:00",
        [
            bid("a", Bid::SentToCustomer), bid("a", Bid::Approved), bid("a", Bid::Declined), bid("a", Bid::Cancelled),
            Fact::ComplexityChanged { is_complex: true },
        ],
    ).but_not([bid("b", Bid::SentToCustomer)]);
    missing_bid_clarification: case(
        [bid("a", Bid::ClarificationRequested)], "Tue 15:00", "Tue 00:00",
        [bid_message("a", Author::ServiceProvider), bid_modified("a"), bid("a", Bid::Cancelled)],
    ).but_not([bid_message("a", Author::Staff), bid_message("a", Author::Customer), bid_modified("b")]);
    missing_bid_revalidation: case(
        [bid("a", Bid::RevalidationRequested)], "Tue 15:00", "Tue 00:00",
        [bid("a", Bid::Revalidated), bid_modified("a"), bid("a", Bid::Cancelled)],
    ).but_not([bid_message("a", Author::ServiceProvider)]);
    d2q_invoice_or_quote_not_received: case(
        [status(CheckedOut)], "Wed 15:00", "Tue 09:00", [attachment(Kind::Invoice, false), attachment(Kind::Quote, false)],
    ).on(workflow(Workflow::D2Q)).but_not([attachment(Kind::Other, false), attachment(Kind::Invoice, true)]);
    nte_extension_not_approved: case(
        [extension("a", Nte::Created)], "Mon 16:00", "Mon 16:00", [extension("a", Nte::Approved), extension("a", Nte::Declined)],
    ).but_not([extension("b", Nte::Approved)]);
    nte_extension_follow_up: case(
        [extension("a", Nte::Created)], "Tue 15:00", "Tue 00:00", [extension("a", Nte::Approved), extension("a", Nte::Declined)],
    );
    quote_approved_needs_follow_up:
        case([Fact::ProjectAuthorized {}], "Tue 15:00", "Tue 00:00", [new_eta(), status(CheckedIn), status(WorkDone)]);
    completion_not_automated: case([status(WorkDone)], "Tue 15:00", "Tue 15:00", [status(Reopened)]);
    required_document_not_uploaded: Case {
        ends_on_completion: false,
        ..case(
            [status(WorkDone)], "Thu 15:00", "Tue 18:00",
            [attachment(Kind::RequiredDocument, false), Fact::DocumentationJudged { met: true }],
        ).on(Details { requires_document: true, ..with_provider() })
    }.but_not([status(Completed), attachment(Kind::Invoice, false)]);
}

#[test]
fn the_other_moments_from_which_rules_count() {
    let due = |details, facts: Vec<Fact>, rule| {
        let mut bench = Bench::new();
        bench.on("Mon 08:00", [created(details)]).on("Mon 09:00", facts);
        bench.on("Mon 10:00", [bid("later", Bid::Requested)]).until(at("Sun 00:00"));
        bench.exceptions(rule).pop().map(|exception| exception.raised.due_at)
    };
    assert_eq!(due(with_provider(), vec![status(Unassigned)], "sp_not_assigned"), Some(at("Mon 10:00")));
    assert_eq!(due(with_provider(), vec![status(PartsOrdered)], "parts_lead_time_passed"), Some(at("Tue 09:00")));
    assert_eq!(due(with_provider(), vec![bid("first", Bid::Requested)], "bid_not_received"), Some(at("Wed 09:00")));
    assert_eq!(due(workflow(Workflow::C2Q), vec![], "critical_c2q_bid_not_received"), None);
    assert_eq!(due(with_provider(), vec![status(CheckedOut)], "d2q_invoice_or_quote_not_received"), None);
    assert_eq!(due(with_provider(), vec![status(WorkDone)], "required_document_not_uploaded"), None);
}
