//! Loading into the HIP runtime.

use crate::ffi::hip_runtime::{HipModule, current_device};
use crate::{Module, Result};

impl Module {
    /// Loads the image that suits the HIP runtime's current device.
    pub fn load_hip(&self) -> Result<HipModule> {
        HipModule::load(self.loadable_image(&current_device()?)?.bytes().to_vec())
    }
}
