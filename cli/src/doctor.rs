//! `doctor`.

use crate::{Outcome, print};
use gpujit::{Engine, Tool, Vendor};

pub fn run() -> Outcome {
    let engine = Engine::builder().cache(false).build();
    let mut report =
        row("LLVM", engine.about("llvm").map(|about| format!("{}, linked in", about.version)));
    for vendor in [Vendor::Nvidia, Vendor::Amd] {
        report += &format!("\n{vendor}\n");
        for tool in Tool::ALL.into_iter().filter(|tool| tool.vendor() == vendor) {
            let found = engine.locate(tool).and_then(|path| {
                let version = backend_of(tool).map(|backend| engine.about(backend)).transpose()?;
                Ok(format!(
                    "{}{}",
                    version.map(|about| about.version + ", ").unwrap_or_default(),
                    path.display()
                ))
            });
            report += &row(&tool.to_string(), found);
        }
        let devices = engine
            .devices(vendor)
            .map(|devices| devices.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "));
        report += &row(
            "GPUs",
            Ok(devices.unwrap_or_else(|why| format!("none, and compiling needs none: {why}"))),
        );
    }
    print(report.as_bytes())
}

/// The back end that loads a tool, and so knows its version.
fn backend_of(tool: Tool) -> Option<&'static str> {
    Some(match tool {
        Tool::Nvvm => "nvvm",
        Tool::NvJitLink => "nvjitlink",
        Tool::Ptxas => "ptxas",
        Tool::NvFatbin => "nvfatbin",
        Tool::Nvrtc => "nvrtc",
        Tool::Lld => "lld",
        Tool::Hiprtc => "hiprtc",
        _ => return None,
    })
}

fn row(name: &str, state: gpujit::Result<String>) -> String {
    let text = state.unwrap_or_else(|error| format!("MISSING: {error}"));
    format!("  {name:<16}{}\n", text.replace('\n', &format!("\n{:18}", "")))
}
