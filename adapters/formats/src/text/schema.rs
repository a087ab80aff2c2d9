//! Puts a schema together for any kind of text whose records vary in length.

use std::sync::Arc;

use extsort_core::{Combine, Decoder, Keep, Schema};

use super::decoder::{KeyEnd, Syntax, TextDecoder};
use super::envelope::TextEnvelope;
use super::fold::{CountStyle, NewGroup, TextFold};
use crate::format::options::Options;

pub struct TextSchema<S> {
    pub syntax: S,
    pub key_end: KeyEnd,
    /// Where a record has its count, if the options ask for one.
    pub count: CountStyle,
    pub group: Option<NewGroup>,
    pub envelope: TextEnvelope,
}

impl<S: Syntax> TextSchema<S> {
    pub fn build(self, options: &Options) -> Schema {
        let sums = !options.sums.is_empty();
        let keep = options.keep.or((sums || options.count).then_some(Keep::First));
        let decoder = |folds: bool| -> Arc<dyn Decoder> {
            Arc::new(TextDecoder {
                syntax: self.syntax.clone(),
                key_end: self.key_end,
                line_end: self.envelope.line_end(),
                comment: options.comment.as_ref().map(|prefix| prefix.as_bytes().into()),
                count: options.count.then(|| self.count.clone()),
                folds,
                is_reversed: false,
            })
        };
        let fold = |keep: Keep| -> Arc<dyn Combine> {
            let has_comments = options.comment.is_some();
            if !options.count && !has_comments && self.group.is_none() {
                return Arc::new(keep);
            }
            let count = options.count.then(|| self.count.clone());
            let (group, line_end) = (self.group.clone(), self.envelope.line_end());
            Arc::new(TextFold { keep, count, group, sums, has_comments, line_end })
        };
        let mut schema = Schema::decoded_by(decoder(keep.is_some()));
        schema = match keep {
            Some(keep) => schema.combine(fold(keep)),
            None => schema.when_unique(decoder(true), fold(Keep::First)),
        };
        if let Some(utf16) = self.envelope.utf16 {
            schema = schema.encoded_by(Arc::new(utf16));
        }
        schema.envelope(self.envelope)
    }
}
