//! The options of [`FileFormat`] that speak of text. Those of GNU sort have its long names.

use super::FileFormat;

/// Defines a method for each of GNU sort's orderings.
macro_rules! orderings {
    ($($letter:literal $name:ident $meaning:literal)*) => {$(
        #[doc = concat!("GNU sort's `-", $letter, "`, for lines: ", $meaning, ".")]
        pub fn $name(mut self) -> Self {
            self.given.letters = self.given.letters.with($letter.as_bytes()[0]).expect("it is an option");
            self
        }
    )*};
}

impl FileFormat {
    orderings! {
        "b" ignore_leading_blanks "a key starts after its blanks"
        "d" dictionary_order "only blanks, letters and digits count"
        "f" ignore_case "small letters count as capitals"
        "g" general_numeric_sort "a key is a number, perhaps with an exponent"
        "h" human_numeric_sort "a key is a size such as 2K"
        "i" ignore_nonprinting "only printable ASCII counts"
        "M" month_sort "a key is the name of a month"
        "n" numeric_sort "a key is a number"
        "V" version_sort "a key is a version such as 1.10"
    }

    /// The one byte between the fields of lines, or between the cells of CSV. Without it, fields
    /// start with their blanks, and the first rows of CSV show its separator.
    pub fn field_separator(mut self, separator: impl Into<String>) -> Self {
        self.given.separator = Some(separator.into());
        self
    }

    /// Lines end in NUL.
    pub fn zero_terminated(mut self) -> Self {
        self.given.zero_terminated = true;
        self
    }

    /// Lines that tie by GNU sort's keys keep their order. Without it they are compared as a whole, as
    /// GNU sort does. All other keys are stable anyway.
    pub fn stable(mut self) -> Self {
        self.given.stable = true;
        self
    }

    /// Lines that start with `prefix` come first, in their order.
    pub fn comment(mut self, prefix: impl Into<String>) -> Self {
        self.given.comment = Some(prefix.into());
        self
    }

    /// Adds a spelling of a missing cell.
    pub fn null(mut self, text: impl Into<String>) -> Self {
        self.given.nulls.push(text.into());
        self
    }

    /// `'.'` or `','`, for a table whose numbers leave it open.
    pub fn decimal_mark(mut self, mark: char) -> Self {
        self.given.decimal_mark = Some(mark);
        self
    }

    /// Keeps one record of each key, with its count: in front of a line as `uniq -c` writes it, or as
    /// a last column or member. It takes the place of a sort's `unique`.
    pub fn count(mut self) -> Self {
        self.given.count = true;
        self
    }
}
