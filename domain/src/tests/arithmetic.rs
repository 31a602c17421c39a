//! Money in rules is exact.

use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::{
    RULE_READER,
    approvals::{ApprovalRules, ArticleKind},
    rules::{Attributes, Rules, Value},
};

fn rules(when: &str) -> Rules {
    RULE_READER
        .parse(&format!("[[approvals]]\nname = 'r'\nobject_type = 9\nwhen = \"{when}\"\nsteps = []"))
        .expect(when)
}

fn holds(rules: &Rules, amount: &str, cap: &str) -> Result<bool, String> {
    let number = |name: &str, digits: &str| (name.into(), Value::Number(digits.parse().unwrap()));
    let parts = ("parts".into(), Value::Structure(r#"{"labour": 0.1, "material": 0.2}"#.into()));
    let attributes = Attributes::from([number("amount", amount), number("notToExceed", cap), parts]);
    rules
        .section::<ApprovalRules>()
        .matching(ArticleKind::plain(9), &attributes)
        .map(|rule| rule.is_some())
        .map_err(|error| error.to_string())
}

#[test]
fn arithmetic_and_comparison_are_exact() {
    for (when, amount, cap, expected) in [
        ("article.amount > article.notToExceed * 1.15", "115", "100", false),
        ("article.amount > article.notToExceed * 1.15", "115.01", "100", true),
        ("article.amount >= 1.1 * article.notToExceed", "110", "100", true),
        ("article.amount - article.notToExceed > 0.1", "1500.10", "1500", false),
        ("article.amount + article.notToExceed == 0.3", "0.1", "0.2", true),
        ("article.amount + article.notToExceed in [0.3, 7]", "0.1", "0.2", true),
        ("article.amount / 3 * 3 == article.amount", "100", "0", true),
        ("article.amount / 3 == article.notToExceed / 6", "100", "200", true),
        ("-(article.amount / 3) < -33.33333333333333", "100", "0", true),
        ("2 * article.amount > 3000", "1500.0000000000000000001", "0", true),
        ("1500 < article.amount", "1500.0000000000000000001", "0", true),
        ("article.amount < article.notToExceed", "1.00000000000000000001", "1.00000000000000000002", true),
        ("'é' != '' && article.amount < 1500.0000000000000000001", "1500", "0", true),
        ("article.amount > -1500.0000000000000000001", "-1500", "0", true),
        ("article.parts.labour + article.parts.material > article.amount", "0.3", "0", false),
        ("[1.15, 2.0].map(share, share * article.notToExceed).exists(cap, cap == article.amount)", "115", "100", true),
        ("int(article.amount / 3) == 33 && double(article.amount / 3) * 3 == 100", "100", "0", true),
        ("string(article.amount / 3).startsWith('33.3')", "100", "0", true),
    ] {
        assert_eq!(holds(&rules(when), amount, cap), Ok(expected), "{when} for {amount} and {cap}");
    }
}

#[test]
fn other_operands_keep_their_meaning() {
    for when in [
        "7 / 2 == 3 && -(1 + 2) * 2 == -6",
        "'a' + 'b' < 'b' && [1] + [2] == [1, 2]",
        "timestamp('2026-03-02T00:00:00Z') + duration('1h') > timestamp('2026-03-02T00:30:00Z') - duration('1m')",
    ] {
        assert_eq!(holds(&rules(when), "0", "0"), Ok(true), "{when}");
    }
}

#[test]
fn a_share_of_any_cap_is_reached_to_the_cent() {
    let random = &mut StdRng::seed_from_u64(6);
    for percent in [107, 110, 115, 133] {
        let rules = rules(&format!("article.amount > article.notToExceed * 1.{:02}", percent - 100));
        for cap in (0..100).map(|_| random.random_range(1..10_000_000_i64)) {
            let exceeds = |cents: i64| holds(&rules, &format!("{}.{:02}", cents / 100, cents % 100), &cap.to_string());
            assert_eq!(
                [exceeds(cap * percent), exceeds(cap * percent + 1)],
                [Ok(false), Ok(true)],
                "{percent}% of {cap}"
            );
        }
    }
}

#[test]
fn a_result_that_is_undefined_or_endless_cannot_be_evaluated() {
    let squared = format!("[article.amount]{}[0] > 1", ".map(x, x * x)".repeat(30));
    for (when, cause) in
        [("article.amount / article.notToExceed > 2", "divides by zero"), (&squared, "too many digits")]
    {
        assert!(holds(&rules(when), "7", "0").unwrap_err().contains(cause), "{when}");
    }
}
