//! How two rule books differ, line by line.

use similar::{ChangeTag, TextDiff};

/// A unified diff of two named texts. Each hunk's `@@` line ends with the rules that it changes. Line ends make no
/// difference.
pub fn diff((old_name, old): (&str, &str), (new_name, new): (&str, &str)) -> String {
    let [old, new] = [old, new].map(|text| text.replace("\r\n", "\n"));
    let ([old_rules, new_rules], lines) =
        ([&old, &new].map(|text| rules_by_line(text)), TextDiff::from_lines(&old, &new));
    let mut text = String::new();
    for hunk in lines.unified_diff().iter_hunks() {
        let mut rules = vec![];
        for change in hunk.iter_changes().filter(|one| one.tag() != ChangeTag::Equal && !one.value().trim().is_empty())
        {
            let rule =
                change.new_index().map_or_else(|| old_rules.get(change.old_index()?), |line| new_rules.get(line));
            rules.extend(rule.copied().filter(|rule| !rule.is_empty() && !rules.contains(rule)));
        }
        text += &hunk.to_string().replacen('\n', &format!("{}\n", format!(" {}", rules.join(", ")).trim_end()), 1);
    }
    if text.is_empty() { text } else { format!("--- {old_name}\n+++ {new_name}\n{text}") }
}

/// A table's `name`, or else its header. Comments belong to what follows them. A draft need not be valid TOML.
fn rules_by_line(source: &str) -> Vec<&str> {
    let (mut tables, mut table_of_line) = (vec![""], vec![]);
    let mut comments = 0;
    for line in source.lines().map(str::trim) {
        if line.is_empty() || line.starts_with('#') {
            comments += 1;
            continue;
        }
        if let Some((header, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            tables.push(header.trim_start_matches('[').trim_start_matches("exceptions."));
        } else if let Some((key, value)) = line.split_once('=')
            && let ("name", Some(table)) = (key.trim(), tables.last_mut())
        {
            *table = value.split(['"', '\'']).nth(1).unwrap_or(table);
        }
        table_of_line.extend(std::iter::repeat_n(tables.len() - 1, std::mem::take(&mut comments) + 1));
    }
    table_of_line.into_iter().map(|table| tables[table]).collect()
}
