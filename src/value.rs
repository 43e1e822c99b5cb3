//! A run-time value, from Rust's numbers or from text.

use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// A value for a parameter or a constant. It is checked against the type in the IR.
///
/// It converts from `bool`, from Rust's numbers, and from slices and arrays of numbers. Those give
/// the contents of a read-only buffer for a pointer parameter, and the bytes of anything else.
/// It parses from text: `3`, `-0.5`, `true`, `u64[4, 1]` or `hex:01000000`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Value(pub(crate) Data);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Data {
    Bool(bool),
    Integer(Vec<u8>),
    Real(Vec<u8>),
    Bytes(Vec<u8>),
    /// A number that takes the type that the IR has.
    Text(String),
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self(Data::Bool(value))
    }
}

macro_rules! numbers {
    ($($kind:ident: $($number:ident)*;)*) => {
        $($(
            impl From<$number> for Value {
                fn from(value: $number) -> Self {
                    Self(Data::$kind(value.to_le_bytes().to_vec()))
                }
            }

            impl From<&[$number]> for Value {
                fn from(values: &[$number]) -> Self {
                    Self(Data::Bytes(values.iter().flat_map(|value| value.to_le_bytes()).collect()))
                }
            }

            impl<const N: usize> From<[$number; N]> for Value {
                fn from(values: [$number; N]) -> Self {
                    values.as_slice().into()
                }
            }
        )*)*

        fn parse_list(element: &str, items: &str) -> Result<Value> {
            match element {
                $($(stringify!($number) => {
                    Ok(parse_items::<$number>(element, items, |number| *number as f64)?.as_slice().into())
                })*)*
                _ => Err(Error::input(format!(
                    "`{element}` is not one of the types {}",
                    [$($(stringify!($number)),*),*].join(" ")
                ))),
            }
        }
    };
}

numbers! {
    Integer: i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize;
    Real: f32 f64;
}

fn parse_items<T: FromStr>(element: &str, items: &str, widen: fn(&T) -> f64) -> Result<Vec<T>> {
    let parse = |item: &str| {
        let fits = |number: &T| !widen(number).is_infinite() || spells_infinity(item);
        let number = item.parse().ok().filter(fits);
        number.ok_or_else(|| Error::input(format!("`{item}` does not fit the type {element}")))
    };
    items.split(',').map(str::trim).map(parse).collect()
}

/// Tells `inf` from a number that is too large for its type, which also parses as infinity.
pub(crate) fn spells_infinity(text: &str) -> bool {
    text.to_ascii_lowercase().contains("inf")
}

impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let value = match (
            text.strip_prefix("hex:"),
            text.strip_suffix(']').and_then(|list| list.split_once('[')),
        ) {
            (Some(digits), _) => {
                let byte = |pair: &[u8]| {
                    u8::from_str_radix(
                        str::from_utf8(pair)
                            .ok()
                            .filter(|pair| pair.len() == 2 && !pair.starts_with('+'))?,
                        16,
                    )
                    .ok()
                };
                digits
                    .as_bytes()
                    .chunks(2)
                    .map(byte)
                    .collect::<Option<_>>()
                    .map(|bytes| Self(Data::Bytes(bytes)))
            }
            (_, Some((element, items))) => return parse_list(element.trim(), items),
            _ => text.parse::<bool>().ok().map(Self::from).or_else(|| {
                (text.parse::<f64>().is_ok() || text.starts_with("0x"))
                    .then(|| Self(Data::Text(text.to_owned())))
            }),
        };
        value.ok_or_else(|| {
            Error::input(format!(
                "`{text}` is not a value such as 3, -0.5, true, u64[4, 1] or hex:01000000"
            ))
        })
    }
}
