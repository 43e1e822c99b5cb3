//! The result of a compile.

use crate::format::{self, Entry};
use crate::image::best_fit;
use crate::pipeline::Built;
use crate::{
    Diagnostic, Engine, Error, Folding, Format, Image, Job, Kernel, Packaging, Result, Source,
    Target, Task, Vendor,
};
use bytes::Bytes;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Compiled code: one [`Image`] for each target. Immutable, and cheap to clone.
///
/// Bytes and files are in the vendors' formats, which keep the images and drop the rest.
///
/// ```
/// # let ir = "define ptx_kernel void @k(ptr %p) { store i32 1, ptr %p  ret void }";
/// use gpujit::{Module, Program};
///
/// let module = Program::new().add_module(ir).targets(["sm_80", "compute_80"]).compile()?;
/// let again = Module::from_bytes(module.to_bytes()?)?;
/// assert_eq!(again.image_for("sm_86")?.target().to_string(), "sm_80");
/// assert_eq!(again.image_for("sm_120")?.target().to_string(), "compute_80");
/// # Ok::<(), gpujit::Error>(())
/// ```
#[derive(Clone)]
pub struct Module(Arc<Contents>);

#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub built: Built,
    pub dependencies: Vec<PathBuf>,
    /// The container that was asked for, or that it was read from.
    pub container: Option<Format>,
    pub packaging: Packaging,
    pub engine: Option<Engine>,
}

impl Module {
    pub(crate) fn new(contents: Contents) -> Self {
        Self(Arc::new(contents))
    }

    /// Reads PTX, a cubin, LTO-IR, a fatbin, an AMD code object or an offload bundle, or the
    /// device code in a host object, executable, shared library or archive.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::read(&Source::new("input", bytes), Vec::new())
    }

    /// Reads a file, as [`Module::from_bytes`] does.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(&Source::file(&path)?, vec![path.as_ref().to_owned()])
    }

    /// Like [`Module::open`], but it maps the file, and so reads only the parts that are used.
    ///
    /// # Safety
    ///
    /// The file must not change while the module or one of its images lives.
    #[allow(unsafe_code)]
    pub unsafe fn map(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !path.is_file() {
            return Self::open(path);
        }
        // SAFETY: the caller's promise is the one that a map asks for.
        let mapped =
            std::fs::File::open(path).and_then(|file| unsafe { memmap2::Mmap::map(&file) });
        let bytes = bytes::Bytes::from_owner(mapped.map_err(|error| Error::io(path, error))?);
        Self::read(&Source::detected(path.display().to_string(), bytes), vec![path.to_owned()])
    }

    fn read(source: &Source, dependencies: Vec<PathBuf>) -> Result<Self> {
        let (format, bytes) = (source.usable_format()?, source.shared_bytes());
        let read = || {
            let entries = match format {
                Format::LlvmIr | Format::IrArchive | Format::Cuda | Format::Hip => {
                    return Err(Error::input(format!(
                        "this is {format}, which is not compiled yet"
                    )));
                }
                _ if format.is_container() || format == Format::Archive => {
                    format::entries(format, &bytes)?
                }
                _ => {
                    let target = format::contents(format, &bytes)?.target.ok_or_else(|| {
                        Error::unsupported(format!(
                            "this {format} is for a GPU that gpujit does not know"
                        ))
                    })?;
                    vec![Entry { target, format, bytes }]
                }
            };
            let images = entries.into_iter().map(Image::read).collect::<Result<Vec<_>>>()?;
            Some(images)
                .filter(|images| !images.is_empty())
                .ok_or_else(|| Error::input(format!("this {format} holds no device code")))
        };
        let built = Built {
            images: read().map_err(|error| error.in_source(source.name()))?,
            ..Built::default()
        };
        let container =
            Some(format).filter(|format| matches!(format, Format::Fatbin | Format::Bundle));
        Ok(Self::new(Contents { built, dependencies, container, ..Contents::default() }))
    }

    /// The images, in the order of their targets. There is at least one.
    pub fn images(&self) -> &[Image] {
        &self.0.built.images
    }

    /// The image that suits a GPU best, by the vendor's rules. The error says why each does not.
    pub fn image_for(&self, device: impl fmt::Display) -> Result<&Image> {
        best_fit(self.images(), &device.to_string().parse::<Target>()?, |image| {
            (image.target(), image.format())
        })
    }

    /// The kernels of the first image.
    pub fn kernels(&self) -> &[Kernel] {
        self.images().first().map_or(&[], Image::kernels)
    }

    /// A kernel of the first image, by its name or its symbol.
    pub fn kernel(&self, name: &str) -> Result<&Kernel> {
        let kernels = self.kernels();
        let found = kernels
            .iter()
            .find(|kernel| kernel.name == name)
            .or_else(|| kernels.iter().find(|kernel| kernel.symbol == self.symbol(name)));
        found.ok_or_else(|| {
            crate::suggest::unknown(
                "kernel",
                name,
                kernels.iter().map(|kernel| kernel.name.as_str()),
            )
        })
    }

    /// The symbol to ask a loader for. It differs from the name of a kernel or a global that PTX
    /// cannot spell, and from a name expression such as `reduce<float, 256>`.
    pub fn symbol<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.built.symbols.get(name).map_or(name, String::as_str)
    }

    /// What the tools said, such as warnings.
    pub fn log(&self) -> &str {
        &self.0.built.log
    }

    /// The messages of the log that have a position.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        Diagnostic::parse_log(self.log())
    }

    /// What became of each value that the module was specialized with.
    pub fn foldings(&self) -> &[Folding] {
        &self.0.built.foldings
    }

    /// The files that went into it: sources, libraries and the caller's headers.
    pub fn dependencies(&self) -> &[PathBuf] {
        &self.0.dependencies
    }

    /// The container that [`emit`](crate::Program::emit) asked for, or that it was read from.
    pub fn container(&self) -> Option<Format> {
        self.0.container
    }

    pub(crate) fn contents(&self) -> &Contents {
        &self.0
    }

    /// The same module, to be written in another way.
    #[must_use]
    pub fn with_packaging(&self, packaging: Packaging) -> Self {
        Self::new(Contents { packaging, ..Contents::clone(&self.0) })
    }

    /// One image as it is. Several, or a container that was asked for, as a fatbin or a bundle.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.encode(self.0.container)?.into())
    }

    /// Writes a file, which appears whole or not at all.
    ///
    /// The extensions `.fatbin`, `.hipfb` and `.o` choose a container, unless
    /// [`emit`](crate::Program::emit) has. An extension that stands for another format than the
    /// module's is an error.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, named) = (path.as_ref(), Format::from_extension(&path));
        let format = match (named, self.images()) {
            (Some(container), _) if container.is_container() => {
                self.0.container.filter(|_| self.0.engine.is_some()).or(named)
            }
            (Some(format), [only]) if only.format() == format => None,
            (Some(format), images) => {
                let held: Vec<String> = images
                    .iter()
                    .map(|image| format!("{} for {}", image.format(), image.target()))
                    .collect();
                return Err(Error::unsupported(format!(
                    "{} would be one {format}, and the module holds {}",
                    path.display(),
                    held.join(", ")
                )));
            }
            (None, _) => self.0.container,
        };
        crate::files::write_whole(path, &self.encode(format)?)
    }

    fn encode(&self, container: Option<Format>) -> Result<Bytes> {
        let images = self.images();
        let vendor = images.first().map_or(Vendor::Nvidia, |image| image.target().vendor());
        let to = match (container, images, vendor) {
            (None, [only], _) => return Ok(only.bytes.clone()),
            (None | Some(Format::Fatbin), _, Vendor::Nvidia)
                if images.iter().all(|image| image.format() != Format::LlvmIr) =>
            {
                Format::Fatbin
            }
            (None | Some(Format::Bundle), _, Vendor::Amd) => Format::Bundle,
            (Some(Format::HostObject), _, Vendor::Amd) => Format::HostObject,
            (other, ..) => {
                return Err(Error::unsupported(format!(
                    "this {vendor} code cannot go into a {}",
                    other.unwrap_or(Format::Fatbin)
                )));
            }
        };
        let targets: Vec<Target> = images.iter().map(|image| image.target().clone()).collect();
        let inputs = images
            .iter()
            .map(|image| {
                Source::of(image.format(), image.target().to_string(), image.bytes.clone())
            })
            .collect();
        let job = Job {
            target: targets.first().cloned(),
            ..Job::new(Task::Package { to, targets, packaging: self.0.packaging.clone() }, inputs)
        };
        Ok(Engine::or_default(self.0.engine.as_ref()).run_first(&job)?.bytes)
    }
}

/// A table of each image's kernels.
impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.images().iter().try_for_each(|image| writeln!(f, "{image}"))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Module").field(&self.images()).finish()
    }
}
