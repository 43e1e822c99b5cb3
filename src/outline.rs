//! What a prepared module holds: enough to split it without LLVM.

use crate::{Parameter, Target, Vendor};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    pub vendor: Vendor,
    /// The GPU that the IR was made for.
    pub target: Option<Target>,
    pub symbols: Vec<Symbol>,
    /// Whether something belongs to the module as a whole, so that it cannot be split.
    pub indivisible: bool,
    /// Whether every kernel asks for subnormal `f32` values to be flushed.
    pub flushes_to_zero: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    /// The name in the source, if it had to change.
    pub source_name: Option<String>,
    pub role: Role,
    pub exposure: Exposure,
    /// The symbols that it mentions.
    pub uses: Vec<u32>,
    /// How long it takes to compile with all that it calls, in plain instructions.
    pub weight: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    Kernel { parameters: Vec<Parameter>, pointers: FunctionPointers },
    Function { pointers: FunctionPointers },
    Variable(Sharing),
    Undefined,
}

/// Whether a function's address is taken, or it calls through a pointer.
pub type FunctionPointers = bool;

/// How kernels in different pieces can have a variable.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sharing {
    /// Each piece has a copy, and nobody can tell.
    Copied,
    /// It never changes, but it is large or its address matters, so it exists once.
    Once,
    /// Kernels or the host write it.
    Mutable,
}

/// Who outside the module can name a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exposure {
    Nobody,
    /// The host, because `llvm.used` lists it. Other parts may have their own of this name.
    Host,
    Everybody,
    /// Everybody, and another part may replace its definition.
    Replaceable,
}

/// Some kernels and variables, which are compiled together with all that they reach.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    /// What it defines for the host and for other parts.
    pub(crate) roots: Vec<String>,
    /// The roots that other pieces use.
    pub(crate) exports: Vec<String>,
    /// The variables that another piece defines.
    pub(crate) imports: Vec<String>,
}

impl Symbol {
    pub fn is_kernel(&self) -> bool {
        matches!(self.role, Role::Kernel { .. })
    }

    pub fn source_name(&self) -> &str {
        self.source_name.as_deref().unwrap_or(&self.name)
    }
}

impl Outline {
    pub fn kernels(&self) -> impl Iterator<Item = (usize, &Symbol)> {
        self.symbols.iter().enumerate().filter(|(_, symbol)| symbol.is_kernel())
    }

    /// The symbols that `roots` reach, with the roots.
    pub fn reach(&self, roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut seen = foldhash::HashSet::default();
        let mut reached: Vec<usize> = roots.into_iter().filter(|root| seen.insert(*root)).collect();
        let mut next = 0;
        while let Some(&symbol) = reached.get(next) {
            reached.extend(
                self.symbols[symbol]
                    .uses
                    .iter()
                    .map(|used| *used as usize)
                    .filter(|used| seen.insert(*used)),
            );
            next += 1;
        }
        reached
    }

    /// The first symbol that mentions `name`.
    pub fn user_of(&self, name: &str) -> Option<&Symbol> {
        let index = self.symbols.iter().position(|symbol| symbol.name == name)? as u32;
        self.symbols.iter().find(|symbol| symbol.uses.contains(&index))
    }
}
