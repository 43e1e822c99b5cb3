//! Cuts a module into pieces that compile side by side and mean the same as the whole.
//!
//! A piece holds some kernels and a private copy of all that they reach. What must exist once
//! goes to the *home* piece: variables that several kernels use, and every kernel that deals in
//! function pointers, since a pointer can travel from one kernel to another through memory.
//!
//! The cuts follow from the module alone. So the output is the same on any number of cores, and
//! an edit leaves most pieces as they were.

use crate::outline::{Exposure, Outline, Piece, Role, Sharing};
use foldhash::{HashMap, HashSet};

/// A module that weighs less is one piece. The tools get through this in about 50 ms.
const LEAST_BATCH_LIMIT: u64 = 1500;
/// Starting the tools for one more piece takes as long as compiling about this much.
const PIECE_WEIGHT: u64 = 600;
/// In a large module, a batch may be this part of the whole. A smaller share would balance
/// better on many cores, and cost more on few.
const LARGEST_SHARE: u64 = 24;
/// What a kernel weighs before its first instruction.
const KERNEL_WEIGHT: u64 = 60;

#[derive(Clone, Copy)]
pub struct Mode {
    /// Whether other parts are linked with it, and may call its functions.
    pub open: bool,
    /// Whether it must stay one piece.
    pub whole: bool,
}

/// Roots that must be compiled together.
#[derive(Clone, Default)]
pub struct Unit {
    roots: Vec<usize>,
    /// The variables that the roots reach.
    variables: Vec<usize>,
    weight: u64,
    is_home: bool,
}

pub struct Plan<'a> {
    outline: &'a Outline,
    /// The heaviest first, so that the longest job does not start last.
    pub batches: Vec<Vec<Unit>>,
    /// The variables that the home piece defines, of those that are not roots by themselves.
    at_home: HashSet<usize>,
}

impl Unit {
    fn new(outline: &Outline, roots: Vec<usize>, open: bool) -> Self {
        let reached = outline.reach(roots.iter().copied());
        let is_home =
            reached.iter().map(|index| &outline.symbols[*index]).any(|symbol| match symbol.role {
                Role::Kernel { pointers, .. } => pointers,
                Role::Function { pointers } => {
                    pointers || (open && symbol.exposure == Exposure::Replaceable)
                }
                // Exporting a local variable could clash with another part's.
                Role::Variable(sharing) => {
                    open && sharing != Sharing::Copied
                        && matches!(symbol.exposure, Exposure::Nobody | Exposure::Host)
                }
                Role::Undefined => false,
            });
        let variables = reached
            .into_iter()
            .filter(|index| matches!(outline.symbols[*index].role, Role::Variable(_)))
            .collect();
        Self { roots, variables, weight: 0, is_home }
    }
}

impl<'a> Plan<'a> {
    /// `wanted` are the kernels to compile, or `None` for everything.
    pub fn new(outline: &'a Outline, wanted: Option<&[usize]>, mode: Mode) -> Self {
        let symbols = &outline.symbols;
        let unit = |roots: Vec<usize>| Unit {
            weight: roots.iter().map(|root| symbols[*root].weight + KERNEL_WEIGHT).sum(),
            ..Unit::new(outline, roots, mode.open)
        };
        let mut units: Vec<Unit> = outline.kernels().map(|(index, _)| unit(vec![index])).collect();
        if let Some(wanted) = wanted {
            let groups = tie(outline, &units);
            let chosen: HashSet<usize> = units
                .iter()
                .zip(&groups)
                .filter(|(unit, _)| wanted.contains(&unit.roots[0]))
                .map(|(_, group)| *group)
                .collect();
            units = units
                .into_iter()
                .zip(groups)
                .filter_map(|(unit, group)| chosen.contains(&group).then_some(unit))
                .collect();
        }
        let (pinned, mut free): (Vec<_>, Vec<_>) =
            units.into_iter().partition(|unit| unit.is_home || mode.whole || outline.indivisible);

        let in_use: HashSet<usize> =
            pinned.iter().chain(&free).flat_map(|unit| unit.variables.iter().copied()).collect();
        let is_root = |index: &usize| match symbols[*index].role {
            _ if symbols[*index].exposure == Exposure::Nobody => false,
            Role::Function { .. } => mode.open,
            Role::Variable(_) => (mode.open || wanted.is_none()) && !in_use.contains(index),
            _ => false,
        };
        let roots = pinned
            .into_iter()
            .flat_map(|unit| unit.roots)
            .chain((0..symbols.len()).filter(is_root))
            .collect();
        let mut home = Unit { is_home: true, ..unit(roots) };

        let mut users: HashMap<usize, u32> = HashMap::default();
        free.iter()
            .chain([&home])
            .flat_map(|unit| &unit.variables)
            .for_each(|variable| *users.entry(*variable).or_default() += 1);
        let is_single = |index: usize| {
            symbols[index].role != Role::Variable(Sharing::Copied)
                || symbols[index].exposure != Exposure::Nobody
        };
        let at_home: HashSet<usize> = users
            .into_iter()
            .filter(|(variable, count)| *count > 1 && is_single(*variable))
            .map(|(variable, _)| variable)
            .collect();
        home.variables.extend(&at_home);

        free.sort_by(|left, right| symbols[left.roots[0]].name.cmp(&symbols[right.roots[0]].name));
        let total: u64 = free.iter().map(|unit| unit.weight).sum();
        let mut batches = Vec::new();
        let hashed = free
            .into_iter()
            .map(|unit| (blake3::hash(symbols[unit.roots[0]].name.as_bytes()), unit));
        cut(hashed.collect(), batch_limit(total), &mut batches);
        match &mut batches[..] {
            _ if home.roots.is_empty() && at_home.is_empty() => {}
            [only] if total + home.weight <= LEAST_BATCH_LIMIT => only.push(home),
            _ => batches.push(vec![home]),
        }
        batches.sort_by_key(|batch| {
            std::cmp::Reverse(batch.iter().map(|unit| unit.weight).sum::<u64>())
        });
        Self { outline, batches, at_home }
    }

    pub fn piece(&self, units: &[Unit]) -> Piece {
        let symbols = &self.outline.symbols;
        let has_home = units.iter().any(|unit| unit.is_home);
        let (mut roots, mut exports, mut imports): (Vec<usize>, Vec<usize>, Vec<usize>) =
            Default::default();
        roots.extend(units.iter().flat_map(|unit| &unit.roots));
        for &variable in units.iter().flat_map(|unit| &unit.variables) {
            let copied = symbols[variable].role == Role::Variable(Sharing::Copied);
            match (self.at_home.contains(&variable), has_home) {
                (true, true) if !copied => exports.push(variable),
                (true, false) if !copied => imports.push(variable),
                (true, false) => {}
                _ => roots
                    .extend((symbols[variable].exposure != Exposure::Nobody).then_some(variable)),
            }
        }
        let names = |indices: &[usize]| {
            let mut names: Vec<String> =
                indices.iter().map(|index| symbols[*index].name.clone()).collect();
            names.sort();
            names.dedup();
            names
        };
        Piece {
            roots: names(&[roots, exports.clone()].concat()),
            exports: names(&exports),
            imports: names(&imports),
        }
    }

    pub fn kernels(&self, units: &[Unit]) -> Vec<usize> {
        units
            .iter()
            .flat_map(|unit| unit.roots.iter().copied())
            .filter(|root| self.outline.symbols[*root].is_kernel())
            .collect()
    }
}

/// A number for each kernel, in order. Kernels with the same number must be in one module.
pub fn groups(outline: &Outline, open: bool) -> Vec<usize> {
    tie(
        outline,
        &outline
            .kernels()
            .map(|(index, _)| Unit::new(outline, vec![index], open))
            .collect::<Vec<_>>(),
    )
}

/// Groups the units that mutable variables or function pointers tie together.
fn tie(outline: &Outline, units: &[Unit]) -> Vec<usize> {
    // `None` is the tie between all kernels that deal in function pointers.
    let ties = |unit: &Unit| -> Vec<Option<usize>> {
        let mutable = unit.variables.iter().filter(|variable| {
            outline.symbols[**variable].role == Role::Variable(Sharing::Mutable)
        });
        mutable.map(|variable| Some(*variable)).chain(unit.is_home.then_some(None)).collect()
    };
    let mut members: HashMap<Option<usize>, Vec<usize>> = HashMap::default();
    units.iter().enumerate().for_each(|(position, unit)| {
        ties(unit).into_iter().for_each(|tie| members.entry(tie).or_default().push(position))
    });
    let mut groups = vec![None; units.len()];
    for first in 0..units.len() {
        let mut pending = vec![first];
        while let Some(position) = pending.pop() {
            if groups[position].is_none() {
                groups[position] = Some(first);
                pending.extend(
                    ties(&units[position]).iter().filter_map(|tie| members.remove(tie)).flatten(),
                );
            }
        }
    }
    groups.into_iter().flatten().collect()
}

/// Cuts a run of kernels in two until each part is light enough. Each cut is in front of the name
/// that hashes lowest, so it stays where it is when other kernels change, come or go.
fn cut(mut units: Vec<(blake3::Hash, Unit)>, limit: u64, batches: &mut Vec<Vec<Unit>>) {
    let total: u64 = units.iter().map(|(_, unit)| unit.weight).sum();
    match (1..units.len()).min_by_key(|place| units[*place].0.as_bytes()).filter(|_| total > limit)
    {
        Some(place) => {
            let second = units.split_off(place);
            cut(units, limit, batches);
            cut(second, limit, batches);
        }
        None if units.is_empty() => {}
        None => batches.push(units.into_iter().map(|(_, unit)| unit).collect()),
    }
}

/// The most that a batch may weigh. It moves in steps, so that it seldom moves at all.
fn batch_limit(total: u64) -> u64 {
    // The square root balances the cost of starting many pieces against the wait for a long one.
    let wanted = (total * PIECE_WEIGHT / 3).isqrt().max(total / LARGEST_SHARE);
    let mut steps =
        std::iter::successors(Some(LEAST_BATCH_LIMIT), |limit| limit.checked_add(limit / 6));
    steps.find(|limit| *limit >= wanted).unwrap_or(total)
}
