//! The command line.

use clap::{Args, Parser, Subcommand, ValueEnum};
use gpujit::{ParameterId, Target, Value};
use std::path::PathBuf;
use std::time::Duration;

/// Compiles LLVM IR, CUDA C++ and HIP to loadable code for NVIDIA and AMD GPUs
#[derive(Parser)]
#[command(name = "gpujit", version)]
pub enum Command {
    /// Compile sources into one module
    Compile(Box<CompileArgs>),
    /// Link compiled parts and device libraries
    Link(LinkArgs),
    /// Check sources, and make nothing
    Verify(VerifyArgs),
    /// List the targets, kernels, parameters and resources in a file
    Inspect {
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Take the image for one GPU out of a bundle, a fatbin or a host file
    Extract {
        file: PathBuf,
        #[arg(short, long)]
        target: Target,
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Compile NVVM IR to PTX, as NVIDIA's sample does: ptxgen [-OPTION]... FILE...
    Ptxgen,
    /// Run the job of a crash's reproducer again
    Replay {
        reproducer: PathBuf,
        #[command(flatten)]
        engine: EngineArgs,
    },
    /// Show what was found where, what is missing, and how to get it
    Doctor,
    /// Show or empty the cache
    #[command(subcommand)]
    Cache(CacheAction),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum CacheAction {
    /// Show its folder and size
    Stats,
    /// Delete its entries
    Clear,
}

#[derive(Args)]
pub struct CompileArgs {
    #[command(flatten)]
    pub sources: SourceArgs,
    /// The output. Its extension decides the format. Without it, text goes to standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The output's format, whatever its extension
    #[arg(long)]
    pub emit: Option<Emit>,
    /// Compile only this kernel, and those that share a mutable global with it
    #[arg(long, value_name = "NAME")]
    pub kernel: Vec<String>,
    /// Fold a value in: 3, -0.5, true, u64[4,1] or hex:01000000. PARAM is a name or a position
    #[arg(long, value_name = "KERNEL:PARAM=VALUE", value_parser = parse_argument)]
    pub arg: Vec<(String, ParameterId, Value)>,
    /// Fold a kernel's block size in
    #[arg(long, value_name = "KERNEL:X[,Y[,Z]]", value_parser = parse_block_size)]
    pub block_size: Vec<(String, [u32; 3])>,
    /// Fold SYCL's specialization constants in, from the bytes of their buffer
    #[arg(long, value_name = "FILE")]
    pub spec_constants: Option<PathBuf>,
    #[command(flatten)]
    pub code: CodeArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(Args)]
pub struct LinkArgs {
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// A GPU, such as sm_90 or gfx90a:xnack-. The default is that of the parts
    #[arg(short, long = "target", value_name = "TARGET", value_delimiter = ',')]
    pub targets: Vec<Target>,
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    #[arg(long, value_parser = ["nvjitlink", "driver"])]
    pub linker: Option<String>,
    #[command(flatten)]
    pub code: CodeArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(Args)]
pub struct VerifyArgs {
    #[command(flatten)]
    pub sources: SourceArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(Args)]
pub struct SourceArgs {
    /// IR (.ll, .bc), C++ (.cu, .hip), compiled code, or a library (.rlib, .a). `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// A GPU, such as sm_90, compute_80 or gfx90a:xnack-. The default is this machine's
    #[arg(short, long = "target", value_name = "TARGET", value_delimiter = ',')]
    pub targets: Vec<Target>,
    /// Link this only where it is needed
    #[arg(short, long, value_name = "FILE")]
    pub library: Vec<PathBuf>,
    /// Insist on a compiler for IR
    #[arg(long, value_parser = ["nvvm", "llvm"])]
    pub backend: Option<String>,
    /// Define a C++ macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub define: Vec<String>,
    /// Search this folder for C++ headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// The C++ standard
    #[arg(long, value_name = "YEAR", default_value = "17", value_parser = |text: &str| text.trim_start_matches("c++").parse::<u32>())]
    pub std: u32,
    /// Instantiate a template of the last input, such as "reduce<float, 256>"
    #[arg(long, value_name = "EXPRESSION")]
    pub instantiate: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Code")]
pub struct CodeArgs {
    /// The optimization level [default: 3, or 0 with -g full]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=3))]
    pub opt_level: Option<u8>,
    /// The debug information to keep
    #[arg(short = 'g', value_name = "LEVEL", default_value = "none")]
    pub debug: Debug,
    /// Make a part for `gpujit link`
    #[arg(long)]
    pub relocatable: bool,
    /// Optimize across all inputs at link time
    #[arg(long)]
    pub lto: bool,
    /// Flush subnormal f32 values to zero
    #[arg(long)]
    pub ftz: bool,
    /// Approximate f32 division
    #[arg(long)]
    pub fast_div: bool,
    /// Approximate f32 square roots
    #[arg(long)]
    pub fast_sqrt: bool,
    /// Where a multiply and an add may fuse
    #[arg(long, default_value = "as-written")]
    pub fma: Fma,
    /// Give clang's `atomicAdd` and its kin CUDA's meaning: relaxed and device-wide
    #[arg(long)]
    pub cuda_atomics: bool,
    /// Cap the registers of a thread
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_registers: Option<u32>,
    /// The launch bound of the kernels that state none
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_threads: Option<u32>,
    /// The fewest blocks that should fit on a multiprocessor
    #[arg(long, value_name = "N", requires = "max_threads", value_parser = clap::value_parser!(u32).range(1..))]
    pub min_blocks: Option<u32>,
    /// AMD's code object version [default: 5, or 6 for a generic target]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(4..=6))]
    pub code_object_version: Option<u32>,
    /// Compress a bundle or a fatbin
    #[arg(long)]
    pub compress: bool,
    /// The symbol of the bundle in a host object
    #[arg(long, value_name = "NAME", default_value = "__hip_fatbin")]
    pub host_symbol: String,
    /// Pass a flag to a tool: nvvm, nvrtc, hiprtc, ptxas, nvjitlink or lld
    #[arg(short = 'X', value_name = "BACKEND=FLAG", value_parser = parse_flag)]
    pub flag: Vec<(String, String)>,
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct EngineArgs {
    /// How many jobs run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: Option<u16>,
    /// Use no cache, ours or the vendors'
    #[arg(long)]
    pub no_cache: bool,
    /// Stop a job that runs longer
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub timeout: Option<Duration>,
    /// Stop a job that takes more memory
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    pub memory_limit: Option<u32>,
    /// Keep each stage's output, options and log
    #[arg(long, value_name = "DIR")]
    pub save_temps: Option<PathBuf>,
    /// Print the time of each stage
    #[arg(long)]
    pub timings: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Emit {
    Ptx,
    Cubin,
    Fatbin,
    LtoIr,
    LlvmIr,
    Hsaco,
    Bundle,
    HostObject,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Debug {
    None,
    Lines,
    Full,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Fma {
    AsWritten,
    On,
    Off,
}

/// A kernel's name may hold colons and equals signs. A value holds neither, but for `hex:`.
fn parse_argument(text: &str) -> Result<(String, ParameterId, Value), String> {
    let parts =
        text.rsplit_once('=').and_then(|(place, value)| Some((place.rsplit_once(':')?, value)));
    let ((kernel, parameter), value) = parts.ok_or("expected KERNEL:PARAM=VALUE")?;
    let parameter = parameter.parse::<usize>().map_or_else(|_| parameter.into(), ParameterId::from);
    Ok((
        kernel.to_owned(),
        parameter,
        value.parse().map_err(|error: gpujit::Error| error.to_string())?,
    ))
}

fn parse_block_size(text: &str) -> Result<(String, [u32; 3]), String> {
    let (kernel, extents) = text.rsplit_once(':').ok_or("expected KERNEL:X[,Y[,Z]]")?;
    let mut extents = extents
        .split(',')
        .map(|extent| extent.trim().parse())
        .collect::<Result<Vec<u32>, _>>()
        .map_err(|error| error.to_string())?;
    extents.resize(extents.len().max(3), 1);
    Ok((kernel.to_owned(), extents.try_into().map_err(|_| "a block has three dimensions at most")?))
}

fn parse_flag(text: &str) -> Result<(String, String), String> {
    let (backend, flag) = text.split_once('=').ok_or("expected BACKEND=FLAG")?;
    Ok((backend.to_owned(), flag.to_owned()))
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .filter(|seconds| !seconds.is_zero())
        .ok_or_else(|| "expected a positive number".to_owned())
}
