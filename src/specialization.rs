//! Run-time values to fold into a kernel.

use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

/// The values that one kernel is compiled for. Its signature does not change: launch it as before,
/// with these same values.
///
/// ```
/// let values = gpujit::Specialization::new().arg("radius", 2_i32).block_size([256, 1, 1]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[must_use]
pub struct Specialization {
    pub(crate) arguments: BTreeMap<ParameterId, Value>,
    pub(crate) constants: BTreeMap<String, Value>,
    pub(crate) spec_constants: Option<Vec<u8>>,
    pub(crate) block_size: Option<[u32; 3]>,
}

/// A kernel's parameter, by name or by position from 0. It converts from `&str` and `usize`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ParameterId {
    /// clang keeps names only with `-fno-discard-value-names`.
    Name(String),
    /// From 0.
    Index(usize),
}

/// A value for a parameter or a constant. It is checked against the type in the IR.
///
/// It converts from Rust's numbers and `bool`, and from slices and arrays of them. Those give the
/// contents of a read-only buffer for a pointer parameter, and the bytes of anything else.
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

/// What became of one value. [`Module::foldings`](crate::Module::foldings) lists them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Folding {
    /// The kernel. A constant global belongs to none.
    pub kernel: Option<String>,
    /// The parameter, the constant, or `block size`.
    pub subject: String,
    /// How many uses became constants.
    pub folded: usize,
    /// The uses that did not, each with the reason. They still give the right result.
    pub left: Vec<String>,
}

/// The values for a whole build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Specializations {
    pub(crate) kernels: BTreeMap<String, Specialization>,
    /// For each kernel that takes SYCL's buffer and has none of its own.
    pub(crate) spec_constants: Option<Vec<u8>>,
}

impl Specialization {
    /// No values yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fixes a scalar or by-value struct parameter, or the contents of a read-only buffer.
    pub fn arg(mut self, parameter: impl Into<ParameterId>, value: impl Into<Value>) -> Self {
        self.arguments.insert(parameter.into(), value.into());
        self
    }

    /// Fixes a global that no kernel writes, for the whole module.
    pub fn constant(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.constants.insert(name.into(), value.into());
        self
    }

    /// Fixes SYCL's specialization constants, from the bytes of their buffer.
    pub fn spec_constants(self, buffer: impl Into<Vec<u8>>) -> Self {
        Self { spec_constants: Some(buffer.into()), ..self }
    }

    /// Fixes the block size. A launch with another is refused.
    pub fn block_size(self, size: [u32; 3]) -> Self {
        Self { block_size: Some(size), ..self }
    }

    /// Adds the values of `later`, which win.
    pub(crate) fn merge(&mut self, later: Self) {
        self.arguments.extend(later.arguments);
        self.constants.extend(later.constants);
        self.spec_constants = later.spec_constants.or(self.spec_constants.take());
        self.block_size = later.block_size.or(self.block_size);
    }
}

impl From<&str> for ParameterId {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<usize> for ParameterId {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl fmt::Display for ParameterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Index(index) => write!(f, "{index}"),
        }
    }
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

        fn parse_list(element: &str, items: &str) -> Option<Value> {
            let items = items.split(',').map(str::trim);
            match element {
                $($(stringify!($number) => Some(items.map(|item| item.parse().ok()).collect::<Option<Vec<$number>>>()?.as_slice().into()),)*)*
                _ => None,
            }
        }
    };
}

numbers! {
    Integer: i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize;
    Real: f32 f64;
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
            (_, Some((element, items))) => parse_list(element.trim(), items),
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
