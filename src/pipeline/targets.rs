//! Decides which GPUs to compile for.

use super::Build;
use super::inputs::{self, Checked};
use crate::target::{Features, Sm};
use crate::{Error, Format, Result, Target, Vendor, load};
use itertools::Itertools;

/// From the oldest architecture that both CUDA 12 and 13 have, each one that adds instructions.
const PORTABLE: [(u32, Features); 8] = [
    (75, Features::Baseline),
    (80, Features::Baseline),
    (89, Features::Baseline),
    (90, Features::Baseline),
    (90, Features::Specific),
    (100, Features::Baseline),
    (100, Features::Specific),
    (120, Features::Specific),
];

/// A repeated target counts once.
pub fn parse(names: &[String]) -> Result<Vec<Target>> {
    let named: Vec<Target> = names.iter().map(|name| name.parse()).try_collect()?;
    let targets = named.into_iter().unique().collect_vec();
    if let Some(pair) = targets.windows(2).find(|pair| pair[0].vendor() != pair[1].vendor()) {
        return Err(Error::unsupported(format!(
            "{} and {} are from different vendors, and no file holds code for both",
            pair[0], pair[1]
        )));
    }
    Ok(targets)
}

/// Lists of targets, to try in order until one is supported. There is at least one, and none is empty.
pub fn candidates(build: &Build) -> Result<Vec<Vec<Target>>> {
    if !build.named_targets.is_empty() {
        return Ok(vec![build.named_targets.clone()]);
    }
    if let Some(part) = build
        .inputs
        .iter()
        .find(|input| input.is_target_specific())
        .filter(|part| !part.named_targets().is_empty())
    {
        return Ok(vec![part.named_targets().into_iter().unique().collect()]);
    }
    let implied = build.inputs.iter().find_map(Checked::vendor);
    let prepared = build.prepare(None, implied, &inputs::sort(&build.inputs, None)?)?;
    let vendor = prepared
        .as_ref()
        .map(|prepared| prepared.outline.vendor)
        .or(implied)
        .unwrap_or(Vendor::Nvidia);
    let present = load::devices(vendor).into_iter().flatten().unique().collect_vec();
    if !present.is_empty() {
        // Any other format holds one image.
        let count =
            if build.request.format.is_none_or(Format::is_container) { present.len() } else { 1 };
        return Ok(vec![present[..count].to_vec()]);
    }

    let newest_part = build
        .inputs
        .iter()
        .filter_map(|input| input.named_targets().into_iter().next())
        .max_by_key(|target| target.sm().map(|sm| sm.version));
    let named = prepared.and_then(|prepared| prepared.outline.target.clone()).or(newest_part);
    if vendor == Vendor::Amd {
        let advice = "there is no AMD GPU to ask and the input names none: name a target such as gfx90a, with `.target(…)` or `-t`";
        return Ok(vec![vec![named.ok_or_else(|| Error::unsupported(advice))?]]);
    }
    // Linking ends in machine code, so then portable PTX is no choice.
    let links =
        build.inputs.iter().any(|input| !input.named_targets().is_empty()) || build.request.lto;
    let ptx_only =
        !links && matches!(build.request.format, None | Some(Format::Ptx | Format::Fatbin));
    let portable = PORTABLE.map(|(version, features)| Sm { version, features, ptx_only });
    let candidates: Vec<Sm> = match named.and_then(|target| target.sm()).map(Sm::real) {
        Some(sm) if sm.version >= PORTABLE[0].0 => vec![sm],
        // clang's default is an architecture that CUDA 13 has dropped.
        old => old.into_iter().chain(portable).collect(),
    };
    Ok(candidates.into_iter().map(|sm| vec![sm.into()]).collect())
}
