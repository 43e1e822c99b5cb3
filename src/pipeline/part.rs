//! Compiled code on its way to the link.

use super::inputs;
use crate::format::{self, ptx};
use crate::{Error, Folding, Format, Options, Output, Result, Route, Source, Target, Vendor};

/// What messages call code that no caller has named.
pub const GENERATED: &str = "generated code";

pub struct Part {
    pub source: Source,
    /// The kernels and variables that the image must get from it.
    pub expected: Vec<String>,
    pub routes: Vec<(String, Route)>,
    pub log: String,
    pub foldings: Vec<Folding>,
}

impl Part {
    pub fn new(source: Source, expected: Vec<String>) -> Self {
        Self { source, expected, routes: Vec::new(), log: String::new(), foldings: Vec::new() }
    }

    /// What a compiler made of a whole source. Only the output says which kernels there are.
    pub fn compiled(format: Format, name: &str, output: Output, route: &Route) -> Result<Self> {
        let kernels = format::contents(format, &output.bytes)?.kernels;
        let expected: Vec<String> = kernels.into_iter().map(|kernel| kernel.symbol).collect();
        Ok(Self {
            source: Source::of(format, name, output.bytes),
            routes: expected.iter().map(|kernel| (kernel.clone(), route.clone())).collect(),
            expected,
            log: output.log,
            foldings: Vec::new(),
        })
    }

    /// If it is PTX, with what an assembler would get wrong [written into it](ptx::amend).
    pub fn amended(mut self, options: &Options) -> Self {
        if self.source.is(&[Format::Ptx]) {
            let text = ptx::amend(self.source.shared_bytes(), options);
            self.source = Source::of(Format::Ptx, self.source.name(), text);
        }
        self
    }

    /// Code that the caller has compiled.
    pub fn adopt(source: &Source, target: &Target) -> Result<Self> {
        let format = source.format().unwrap_or(Format::Ptx);
        let contents = format::contents(format, source.bytes()).unwrap_or_default();
        let fit = contents.target.as_ref().map(|own| (own, own.fit(target, format.is_portable())));
        let refusal = match fit {
            _ if contents.linked => inputs::already_linked(),
            // A feature that is "any" in the target must be so in an AMD object too, or lld would decide it.
            Some((own, _)) if own.vendor() == Vendor::Amd && own != target => {
                Error::unsupported(format!("this object is for {own}, not for {target}"))
            }
            Some((own, Err(reason))) => Error::unsupported(format!(
                "this {format} is for {own}, and for {target} it {reason}"
            )),
            _ => {
                let expected = contents.kernels.into_iter().map(|kernel| kernel.symbol).collect();
                return Ok(Self::new(source.clone(), expected));
            }
        };
        Err(refusal.in_source(source.name()))
    }
}
