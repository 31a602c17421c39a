//! Text as searches compare it.

/// The same for any letter case. Going through capitals joins ß with ss and ς with σ; the dot is what is left of İ.
pub(super) fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let small = text.chars().flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    small.filter(|letter| *letter != '\u{307}').collect()
}
