//! The GPUs of this machine, and loading modules into them.

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "hip")]
mod hip;

use crate::ffi::cuda_driver::Driver;
use crate::{Result, Target, Vendor};
use std::sync::LazyLock;

pub fn devices(vendor: Vendor) -> Result<Vec<Target>> {
    // The driver settles on its devices when it starts, and a failed load is slow to repeat.
    static NVIDIA: LazyLock<Result<Vec<Target>>> =
        LazyLock::new(|| Ok(Driver::load()?.devices()?.into_iter().map(Target::from).collect()));
    match vendor {
        Vendor::Nvidia => NVIDIA.clone(),
        #[cfg(feature = "hip")]
        Vendor::Amd => crate::ffi::hip_runtime::devices(),
        #[cfg(not(feature = "hip"))]
        Vendor::Amd => {
            Err(crate::Error::Device("finding an AMD GPU needs gpujit's `hip` feature".to_owned()))
        }
    }
}

#[cfg(any(feature = "cuda", feature = "hip"))]
impl crate::Module {
    fn loadable_image(&self, device: &Target) -> Result<&crate::Image> {
        use crate::Format;
        let image = self.image_for(device)?;
        match image.format() {
            Format::Ptx => Ok(image),
            format @ (Format::Cubin | Format::Hsaco)
                if crate::format::contents(format, image.bytes())?.linked =>
            {
                Ok(image)
            }
            format => Err(crate::Error::unsupported(format!(
                "this {format} is a part; link it before you load it"
            ))),
        }
    }
}
