//! Holds the kernels that `build.rs` compiled.

const AMD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fill.hipfb"));
const NVIDIA: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fill.fatbin"));

fn main() -> gpujit::Result<()> {
    print!("{}{}", gpujit::Module::from_bytes(AMD)?, gpujit::Module::from_bytes(NVIDIA)?);
    Ok(())
}
