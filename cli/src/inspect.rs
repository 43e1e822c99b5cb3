//! `inspect` and `cache stats`.

use crate::{Outcome, print};
use gpujit::{CacheStats, Image, Kernel, Module};
use serde_json::json;

pub fn run(module: &Module, as_json: bool) -> Outcome {
    let text = match as_json {
        true => format!(
            "{:#}\n",
            json!({ "images": module.images().iter().map(image_json).collect::<Vec<_>>() })
        ),
        false => module.to_string(),
    };
    print(text.as_bytes())
}

fn image_json(image: &Image) -> serde_json::Value {
    let kernel = |kernel: &Kernel| json!({ "name": kernel.name, "parameters": kernel.parameters, "resources": kernel.resources });
    json!({
        "target": image.target().to_string(),
        "format": image.format().extension(),
        "bytes": image.bytes().len(),
        "kernels": image.kernels().iter().map(kernel).collect::<Vec<_>>(),
    })
}

pub fn cache(stats: Option<CacheStats>) -> Outcome {
    let mebibytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);
    let text =
        stats.map_or("There is no cache folder: set GPUJIT_CACHE_DIR.\n".to_owned(), |stats| {
            format!(
                "folder   {}\nentries  {}\nsize     {:.1} MiB of {:.0} MiB\n",
                stats.folder.display(),
                stats.entries,
                mebibytes(stats.bytes),
                mebibytes(stats.limit)
            )
        });
    print(text.as_bytes())
}
