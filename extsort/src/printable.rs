//! Users' text in messages. A file's name may hold anything, and must stay text on one line.

use std::fmt::Display;

/// Whether a terminal or a log viewer would act on the character rather than show it.
fn is_unprintable(character: char) -> bool {
    let breaks_the_line = matches!(character, '\u{2028}' | '\u{2029}');
    let sets_the_direction = matches!(
        character,
        '\u{061C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}'
    );
    let is_invisible = matches!(character, '\u{200B}' | '\u{2060}' | '\u{FEFF}');
    character.is_control() || breaks_the_line || sets_the_direction || is_invisible
}

/// The text on one line, with each character that a terminal would act on written as `\n` or
/// `\u{202e}`. Errors show names this way. Use it to print a warning or a file's name yourself.
pub fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for character in text.to_string().chars() {
        if is_unprintable(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
