mod backtests;
mod failing_rules;
mod importing;
mod publishing;
mod rebuilds;
mod reports;

use docket_domain::DEFAULT_RULES;

fn eta_within(limit: &str) -> String {
    DEFAULT_RULES.replacen(r#"after = "2h""#, &format!(r#"after = "{limit}""#), 1)
}
