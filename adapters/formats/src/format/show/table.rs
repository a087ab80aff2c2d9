//! Text in columns.

use std::fmt;

use unicode_width::UnicodeWidthStr;

pub struct Table {
    /// The heading, and then the rest.
    rows: Vec<Vec<String>>,
    is_right_aligned: Vec<bool>,
}

impl Table {
    pub fn new(heading: Vec<String>) -> Self {
        Self { is_right_aligned: vec![false; heading.len()], rows: vec![heading] }
    }

    pub fn align_right(&mut self, column: usize) {
        self.is_right_aligned[column] = true;
    }

    pub fn push(&mut self, row: Vec<String>) {
        self.rows.push(row);
    }

    /// The rows under the heading.
    pub fn len(&self) -> usize {
        self.rows.len() - 1
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| self.rows.iter().map(|row| row[column].width()).max();
        let widths: Vec<_> = (0..self.is_right_aligned.len()).filter_map(width).collect();
        for row in &self.rows {
            let mut line = String::new();
            for (column, cell) in row.iter().enumerate() {
                let padding = " ".repeat(widths[column] - cell.width());
                let parts: [&str; 3] = if self.is_right_aligned[column] {
                    [&padding, cell, "  "]
                } else {
                    [cell, &padding, "  "]
                };
                line.extend(parts);
            }
            writeln!(f, "{}", line.trim_end_matches(' '))?;
        }
        Ok(())
    }
}
