//! Compiled parts and device libraries.

use crate::options::shared_setters;
use crate::pipeline::{Build, Choice, Input, Request};
use crate::{Engine, Module, Result, Source};

/// Links compiled parts and device libraries.
///
/// For NVIDIA it takes PTX, relocatable cubins, LTO-IR, fatbins, and objects and archives from
/// `nvcc -rdc=true`. For AMD it takes bitcode, which it links before code generation, and objects
/// that do not call each other. With no target named it uses those of its parts.
///
/// ```
/// use gpujit::{Linker, Program};
///
/// let kernel = "declare i32 @seven()
///               define ptx_kernel void @k(ptr %p) { %x = call i32 @seven()  store i32 %x, ptr %p  ret void }";
/// let helper = "define i32 @seven() { ret i32 7 }";
/// let part = |ir| Program::new().add_module(ir).target("sm_90").relocatable().compile();
/// let module = Linker::new().add(part(kernel)?).add(part(helper)?).link()?;
/// assert_eq!(module.kernels()[0].name, "k");
/// # Ok::<(), gpujit::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Linker {
    request: Request,
    engine: Option<Engine>,
}

/// What a [`Linker`] takes. It converts from a relocatable [`Module`], a [`Source`] and bytes.
#[derive(Clone, Debug)]
pub struct Part(PartKind);

#[derive(Clone, Debug)]
enum PartKind {
    Module(Module),
    Source(Source),
}

impl Linker {
    /// An empty link.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a part. Of an archive, only what is needed is linked.
    #[expect(clippy::should_implement_trait, reason = "this is a builder call, not arithmetic")]
    pub fn add(mut self, part: impl Into<Part>) -> Self {
        let input = match part.into().0 {
            PartKind::Source(source) => Input::new(source, false, None),
            PartKind::Module(module) => {
                self.request.symbols.extend(module.contents().built.symbols.clone());
                self.request.dependencies.extend_from_slice(module.dependencies());
                let name = format!("part {}", self.request.inputs.len() + 1);
                Input::Images(
                    module
                        .images()
                        .iter()
                        .map(|image| {
                            (
                                image.target().clone(),
                                Source::of(image.format(), &name, image.bytes.clone()),
                            )
                        })
                        .collect(),
                )
            }
        };
        self.request.inputs.push(input);
        self
    }

    shared_setters!();

    /// Links.
    pub fn link(&self) -> Result<Module> {
        let build =
            Build::new(Engine::or_default(self.engine.as_ref()).executor(), self.request.clone())?;
        crate::program::finish(&build, &Choice::default())
    }
}

impl<T: Into<Source>> From<T> for Part {
    fn from(source: T) -> Self {
        Self(PartKind::Source(source.into()))
    }
}

impl From<Module> for Part {
    fn from(module: Module) -> Self {
        Self(PartKind::Module(module))
    }
}

impl From<&Module> for Part {
    fn from(module: &Module) -> Self {
        module.clone().into()
    }
}
