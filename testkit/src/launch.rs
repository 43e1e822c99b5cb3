//! A kernel launch as data.

/// One argument of a launch.
#[derive(Clone, Debug)]
pub enum Arg {
    /// A 64-bit integer.
    U64(u64),
    /// A 32-bit integer.
    I32(i32),
    /// A `float`.
    F32(f32),
    /// A `double`.
    F64(f64),
    /// A struct that is passed by value.
    Struct(Vec<u8>),
    /// A small buffer of sizes and strides.
    Shape(Vec<u64>),
    /// A buffer with these contents.
    Data(Vec<u8>),
    /// A buffer of this many random floats between -1 and 1.
    Floats(usize),
    /// A buffer of this many random 32-bit integers below the second number.
    Indices(usize, u32),
    /// A buffer of this many bytes that are all between 1 and 0x3b: small numbers in any type.
    Small(usize),
    /// A buffer of this many zero bytes, which is read back.
    Output(usize),
}

/// A kernel, and all that it takes to run it.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The source file's stem.
    pub file: &'static str,
    /// The kernel's symbol.
    pub kernel: String,
    /// Blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads in each dimension.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared: u32,
    /// The arguments.
    pub args: Vec<Arg>,
}

impl Launch {
    /// One thread for each of `threads`, in blocks of 256 or in one smaller block.
    pub fn linear(file: &'static str, kernel: &str, threads: usize, args: Vec<Arg>) -> Self {
        Self::blocks(file, kernel, threads.div_ceil(256), [threads.min(256) as u32, 1, 1], args)
    }

    /// A row of blocks.
    pub fn blocks(
        file: &'static str,
        kernel: &str,
        count: usize,
        block: [u32; 3],
        args: Vec<Arg>,
    ) -> Self {
        Self { file, kernel: kernel.to_owned(), grid: [count as u32, 1, 1], block, shared: 0, args }
    }
}

impl Arg {
    /// The bytes of a value, or the contents of a buffer. Equal seeds give equal contents.
    pub fn bytes(&self, seed: u64) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(seed);
        match self {
            Self::U64(value) => value.to_le_bytes().to_vec(),
            Self::I32(value) => value.to_le_bytes().to_vec(),
            Self::F32(value) => value.to_le_bytes().to_vec(),
            Self::F64(value) => value.to_le_bytes().to_vec(),
            Self::Struct(bytes) | Self::Data(bytes) => bytes.clone(),
            Self::Shape(values) => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
            Self::Floats(count) => {
                (0..*count).flat_map(|_| (random.f32() * 2.0 - 1.0).to_le_bytes()).collect()
            }
            Self::Indices(count, limit) => {
                (0..*count).flat_map(|_| random.u32(..*limit).to_le_bytes()).collect()
            }
            Self::Small(count) => (0..*count).map(|_| random.u8(1..=0x3b)).collect(),
            Self::Output(count) => vec![0; *count],
        }
    }

    /// Whether the kernel gets a pointer to [`Arg::bytes`].
    pub fn is_buffer(&self) -> bool {
        !matches!(self, Self::U64(_) | Self::I32(_) | Self::F32(_) | Self::F64(_) | Self::Struct(_))
    }
}

/// Little-endian 32-bit words.
pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}
