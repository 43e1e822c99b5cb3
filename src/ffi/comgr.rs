//! The list of processors in comgr, the library that hipRTC compiles with.

use super::library::{self, copy_text};
use crate::{Error, Result};
use comgr_sys::amd_comgr_status_s as Status;
use std::path::Path;

/// Names such as `amdgcn-amd-amdhsa--gfx90a`.
pub fn known_isas(path: &Path) -> Result<Vec<String>> {
    let comgr = library::load(path, comgr_sys::Comgr::from_library)?;
    let check = |status| {
        if status == Status::AMD_COMGR_STATUS_SUCCESS {
            Ok(())
        } else {
            Err(Error::crash("comgr does not list its processors"))
        }
    };
    let mut count = 0;
    // SAFETY: the pointers are valid for the calls, and each name is a static string.
    unsafe {
        check(call!(comgr, amd_comgr_get_isa_count(&mut count)))?;
        let names = (0..count).map(|index| {
            let mut name = std::ptr::null();
            check(call!(comgr, amd_comgr_get_isa_name(index, &mut name)))?;
            Ok(copy_text(name))
        });
        names.collect()
    }
}
