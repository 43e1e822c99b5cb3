//! Reads the declarations of a PTX module.

mod edit;
mod tokens;

pub use edit::{amend, has_short_negations, limit_version};

use super::{Contents, Format, SYSTEM_CALLS, damaged};
use crate::{Kernel, Parameter, Result, Target};
use memchr::memmem;
use tokens::TopLevel;

/// A PTX ISA version, such as `(9, 0)`.
pub type Version = (u32, u32);

/// A kernel, a function or a variable.
struct Declaration<'a> {
    /// Such as `.extern` and `.visible`.
    linkage: &'a [&'a str],
    kind: &'a str,
    name: &'a str,
    rest: &'a [&'a str],
}

fn declarations<'a>(tokens: &'a [&'a str]) -> impl Iterator<Item = Declaration<'a>> {
    tokens.split_inclusive(|token| matches!(*token, ";" | "}")).filter_map(|statement| {
        let start = statement.iter().position(|token| {
            matches!(*token, ".entry" | ".func" | ".global" | ".const" | ".shared")
        })?;
        let (linkage, kind, rest) =
            (&statement[..start], statement[start], &statement[start + 1..]);
        // Attributes and a function's result come in parentheses before the name.
        let mut depth = 0;
        let at = rest.iter().position(|token| {
            depth += i32::from(*token == "(") - i32::from(*token == ")");
            depth == 0 && token.starts_with(|c: char| c.is_ascii_alphabetic() || "_$%".contains(c))
        })?;
        Some(Declaration { linkage, kind, name: rest[at], rest: &rest[at + 1..] })
    })
}

pub fn contents(text: &[u8]) -> Result<Contents> {
    let tokens: Vec<&str> = TopLevel::new(text).collect();
    let target = tokens
        .windows(2)
        .find(|pair| pair[0] == ".target")
        .and_then(|pair| pair[1].parse::<Target>().ok()?.sm())
        .ok_or_else(|| damaged(Format::Ptx, "it has no `.target` line that names a GPU"))?;
    let mut contents = Contents { target: Some(target.ptx().into()), ..Contents::default() };
    for Declaration { linkage, kind, name, rest } in declarations(&tokens) {
        match kind {
            // `.extern .shared` is dynamic shared memory.
            ".shared" => {}
            _ if linkage.contains(&".extern") => contents.undefined.push(name.to_owned()),
            ".entry" if rest.last() == Some(&"}") => {
                let parameters = parameters(rest).ok_or_else(|| {
                    damaged(Format::Ptx, format_args!("cannot read the parameters of `{name}`"))
                })?;
                contents.kernels.push(Kernel::new(name, parameters, None));
            }
            ".global" | ".const" => contents.variables.push(name.to_owned()),
            _ => {}
        }
    }
    Ok(contents)
}

/// What ties a module to others, beside its kernels.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Closed,
    /// It defines a function or a variable that others may use.
    Exports,
    /// It needs one that the driver does not supply.
    Imports,
}

pub fn reach(text: &[u8]) -> Reach {
    let tokens: Vec<&str> = TopLevel::new(text).collect();
    let of = |Declaration { linkage, kind, name, .. }| {
        let is = |word| linkage.contains(&word);
        match kind {
            _ if is(".extern") && kind != ".shared" && !SYSTEM_CALLS.contains(&name) => {
                Reach::Imports
            }
            ".entry" => Reach::Closed,
            _ if is(".visible") || is(".weak") || is(".common") => Reach::Exports,
            _ => Reach::Closed,
        }
    };
    declarations(&tokens).map(of).max().unwrap_or(Reach::Closed)
}

/// Like `reach(text) == Reach::Imports`, and quick where the answer is plain.
pub fn has_imports(text: &[u8]) -> bool {
    mentions(text, ".extern") && reach(text) == Reach::Imports
}

fn mentions(text: &[u8], word: &str) -> bool {
    memmem::find(text, word.as_bytes()).is_some()
}

/// This and the next may say yes where the answer is no.
pub fn has_constants(text: &[u8]) -> bool {
    mentions(text, ".const")
}

pub fn has_placed_variables(text: &[u8]) -> bool {
    has_constants(text) || mentions(text, ".shared")
}

fn parameters(tokens: &[&str]) -> Option<Vec<Parameter>> {
    let list = tokens.split(|token| *token == ")").next()?;
    let shapes: Option<Vec<_>> =
        list.split(|token| *token == ".param").skip(1).map(shape).collect();
    Parameter::lay_out(shapes?)
}

/// The size and alignment of `.align 8 .b8 name[24]`, or the like.
fn shape(tokens: &[&str]) -> Option<(u32, u32)> {
    let bits = |token: &&str| match *token {
        ".texref" | ".samplerref" | ".surfref" => Some(64),
        ".f16x2" => Some(32),
        _ => token.strip_prefix('.')?.strip_prefix(['b', 'u', 's', 'f'])?.parse::<u32>().ok(),
    };
    let element = tokens.iter().find_map(bits)? / 8;
    let after = |mark: &str| {
        tokens.windows(2).find(|pair| pair[0] == mark).and_then(|pair| pair[1].parse::<u32>().ok())
    };
    // After `.ptr`, the alignment is that of the pointee.
    let alignment = after(".align").filter(|_| !tokens.contains(&".ptr")).unwrap_or(element);
    Some((element.checked_mul(after("[").unwrap_or(1))?, alignment))
}

/// The newest PTX that a CUDA release reads.
pub fn version_of_cuda(major: u32, minor: u32) -> Version {
    match (major, minor) {
        (12, 6..) => (8, minor - 1),
        _ => (major.saturating_sub(4), minor),
    }
}
