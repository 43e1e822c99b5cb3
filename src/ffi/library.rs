//! Loading vendor libraries, and the idioms that their interfaces share.

use crate::{Error, Result};
use libloading::Library;
use parking_lot::Mutex;
use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};

/// Loads a library and its table of functions, once for the life of the process.
///
/// It is never unloaded: these libraries leave threads and exit handlers behind.
pub fn load<T: Any + Send + Sync>(
    path: &Path,
    bind: unsafe fn(Library) -> Result<T, libloading::Error>,
) -> Result<&'static T> {
    static LOADED: Mutex<BTreeMap<PathBuf, &'static (dyn Any + Send + Sync)>> =
        Mutex::new(BTreeMap::new());
    let unusable = |remedy: String| Error::NotFound {
        tool: format!("a usable {}", path.display()),
        tried: Vec::new(),
        remedy,
    };
    let mut loaded = LOADED.lock();
    if let Some(table) = loaded.get(path) {
        return table
            .downcast_ref()
            .ok_or_else(|| unusable("The file is loaded as another tool.".to_owned()));
    }
    // SAFETY: loading runs the vendor's initializers, which the user trusts by installing the
    // library. `bind` is bindgen's, and only looks up the symbols of that library's header.
    let table =
        unsafe { Library::new(path).and_then(|library| bind(library)) }.map_err(|error| {
            let cause =
                std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            unusable(format!("The system's loader says: {cause}"))
        })?;
    let table: &'static T = Box::leak(Box::new(table));
    loaded.insert(path.to_owned(), table);
    Ok(table)
}

/// The file that the system's loader gives for a bare name.
#[cfg(target_os = "linux")]
pub fn ask_loader(name: &str) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let c_name = CString::new(name).ok()?;
    let mut folder = [0_u8; libc::PATH_MAX as usize];
    // SAFETY: as in `load`, and the handle stays open for the same reason. The buffer has the
    // size that `RTLD_DI_ORIGIN` asks for.
    let found = unsafe {
        let handle = libc::dlopen(c_name.as_ptr(), libc::RTLD_LAZY);
        !handle.is_null()
            && libc::dlinfo(handle, libc::RTLD_DI_ORIGIN, folder.as_mut_ptr().cast()) == 0
    };
    let folder = CStr::from_bytes_until_nul(&folder).ok().filter(|_| found)?;
    Some(Path::new(std::ffi::OsStr::from_bytes(folder.to_bytes())).join(name))
}

/// Windows's loader searches `PATH`, and discovery has been there.
#[cfg(not(target_os = "linux"))]
pub fn ask_loader(_name: &str) -> Option<PathBuf> {
    None
}

pub fn symbol<F: Copy>(entry: &Result<F, libloading::Error>, name: &str) -> Result<F> {
    entry.as_ref().copied().map_err(|_| Error::NotFound {
        tool: format!("the function {name}"),
        tried: Vec::new(),
        remedy:
            "The library is too old or is another one. gpujit needs CUDA 12.9 or ROCm 6, or later."
                .to_owned(),
    })
}

pub fn c_string(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).map_err(|error| {
        Error::input(format!(
            "a name, option or text has a NUL byte at offset {}",
            error.nul_position()
        ))
    })
}

/// An array of C strings, such as `argv`.
pub struct CStrings {
    _owners: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl CStrings {
    pub fn new(texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self> {
        let owners =
            texts.into_iter().map(|text| c_string(text.as_ref())).collect::<Result<Vec<_>>>()?;
        let pointers = owners.iter().map(|text| text.as_ptr()).collect();
        Ok(Self { _owners: owners, pointers })
    }

    pub fn count(&self) -> i32 {
        i32::try_from(self.pointers.len()).unwrap_or(i32::MAX)
    }

    /// The headers leave out a `const`. No library writes through this pointer.
    pub fn pointer(&self) -> *mut *const c_char {
        self.pointers.as_ptr().cast_mut()
    }
}

/// Asks for a size, then has a buffer of that size filled.
pub fn fetch(
    size: impl FnOnce(&mut usize) -> Result<()>,
    fill: impl FnOnce(*mut c_char) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut length = 0;
    size(&mut length)?;
    // nvJitLink writes a NUL after a log, and does not always count it.
    let mut buffer = vec![0_u8; length + 1];
    if length > 0 {
        fill(buffer.as_mut_ptr().cast())?;
    }
    buffer.truncate(length);
    Ok(buffer)
}

/// The text before the first NUL.
pub fn text(buffer: &[u8]) -> String {
    String::from_utf8_lossy(buffer.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
}

/// Copies a string that a library owns.
///
/// # Safety
///
/// `pointer` is null or points to a NUL-terminated string.
pub unsafe fn copy_text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}
