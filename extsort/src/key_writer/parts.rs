//! The parts of the standard library whose size varies.
//!
//! Every [`Key`] is a part, and tuples and options of keys are keys. So an implementation for all
//! tuples or options of parts would overlap with that. These name the first member that is no key.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::{KeyPart, KeyWriter};
use crate::Key;

/// Implements the trait for each type, with the generics in front of it.
macro_rules! parts {
    ($([$($generics:tt)*] $type:ty => |$part:ident, $key:ident| $write:expr;)*) => {$(
        impl<$($generics)*> KeyPart for $type {
            #[inline]
            fn write(&self, $key: &mut KeyWriter) {
                let $part = self;
                $write;
            }
        }
    )*};
}

parts! {
    [T: KeyPart] [T] => |items, key| T::write_slice(items, key);
    [T: KeyPart] &[T] => |items, key| T::write_slice(items, key);
    [T: KeyPart] Vec<T> => |items, key| T::write_slice(items, key);
    [T: KeyPart] &Vec<T> => |items, key| T::write_slice(items, key);
    [T: KeyPart] Box<[T]> => |items, key| T::write_slice(items, key);
    [T: KeyPart] VecDeque<T> => |items, key| key.add_list(items, |key, item| item.write(key));
    [T: KeyPart] BTreeSet<T> => |items, key| key.add_list(items, |key, item| item.write(key));
    [K: KeyPart, V: KeyPart] BTreeMap<K, V> => |map, key| {
        key.add_list(map, |key, (name, value)| _ = key.add(name).add(value))
    };
    [] str => |text, key| key.add_string(text.as_bytes());
    [] &str => |text, key| key.add_string(text.as_bytes());
    [] String => |text, key| key.add_string(text.as_bytes());
    [] &String => |text, key| key.add_string(text.as_bytes());
    [] Box<str> => |text, key| key.add_string(text.as_bytes());
    [] Arc<str> => |text, key| key.add_string(text.as_bytes());
    [] Cow<'_, str> => |text, key| key.add_string(text.as_bytes());
    [] Option<String> => |option, key| write_option(option, key);
    [] Option<&str> => |option, key| write_option(option, key);
    [T: KeyPart] Option<Vec<T>> => |option, key| write_option(option, key);
    [T: KeyPart] Option<&[T]> => |option, key| write_option(option, key);
}

#[inline]
fn write_option(option: &Option<impl KeyPart>, key: &mut KeyWriter) {
    key.add(&option.is_some());
    option.iter().for_each(|part| part.write(key));
}

/// Tuples of some keys, then a string or a list, and then any parts.
macro_rules! tuples {
    ($($keys:tt $parts:tt),*) => {$(
        tuples!(@ $keys [] String, $parts);
        tuples!(@ $keys [] &String, $parts);
        tuples!(@ $keys [] &str, $parts);
        tuples!(@ $keys [] Option<String>, $parts);
        tuples!(@ $keys [T] Vec<T>, $parts);
        tuples!(@ $keys [T] &Vec<T>, $parts);
        tuples!(@ $keys [T] &[T], $parts);
    )*};
    (@ [$($keys:ident)*] [$($item:ident)?] $type:ty, [$($parts:ident)*]) => {
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<$($keys: Key,)* $($item: KeyPart,)? $($parts: KeyPart),*> KeyPart
            for ($($keys,)* $type, $($parts),*)
        {
            #[inline]
            #[allow(non_snake_case)]
            fn write(&self, key: &mut KeyWriter) {
                let ($($keys,)* varying, $($parts),*) = self;
                key $(.add($keys))* .add(varying) $(.add($parts))*;
            }
        }
    };
}

tuples! {
    [] [B], [A] [],
    [] [B C], [A] [C], [A B] [],
    [] [B C D], [A] [C D], [A B] [D], [A B C] [],
    [] [B C D E], [A] [C D E], [A B] [D E], [A B C] [E], [A B C D] []
}
