//! The launches that the GPU tests check and the benchmarks time. Each fills an H100.

use crate::launch::Arg::{self, *};
use crate::launch::Launch;

/// The elements of a large tensor. Its floats do not fit in the L2 cache.
const N: usize = 1 << 24;
const COUNT: Arg = U64(N as u64);

/// A 256³ tensor's sizes, then strides for each operand: 0 is dense, 1 transposed, 2 broadcast.
fn cube(layouts: &[usize]) -> Arg {
    const STRIDES: [[u64; 3]; 3] = [[65536, 256, 1], [256, 65536, 1], [256, 0, 1]];
    Shape([256; 3].into_iter().chain(layouts.iter().flat_map(|layout| STRIDES[*layout])).collect())
}

/// A dense tensor's sizes and strides.
fn dense(sizes: &[u64]) -> Vec<u64> {
    let strides = (1..=sizes.len()).map(|axis| sizes[axis..].iter().product());
    sizes.iter().copied().chain(strides).collect()
}

fn sizes<const K: usize>(values: [u64; K]) -> Vec<Arg> {
    values.map(U64).to_vec()
}

/// Kernels of every kind in candle.
pub fn candle() -> Vec<Launch> {
    let elementwise = |file, kernel, layouts: &[usize], rest: Vec<Arg>| {
        Launch::linear(file, kernel, N, [vec![COUNT, U64(3), cube(layouts)], rest].concat())
    };
    let (rows, columns, image) = (4096, 4096, dense(&[16, 16, 256, 256]));
    let reduction = |kernel| {
        Launch::blocks(
            "reduce",
            kernel,
            rows,
            [1024, 1, 1],
            vec![
                COUNT,
                U64(4096),
                U64(2),
                Shape(dense(&[4096, 4096])),
                Floats(N),
                Output(4 * rows),
            ],
        )
    };
    let (q4_0, q8_0, q8_1) = (
        |count: usize| Small(count / 32 * 18),
        |count: usize| Small(count / 32 * 34),
        |count: usize| Small(count / 32 * 36),
    );
    vec![
        elementwise(
            "affine",
            "affine_f32",
            &[1],
            vec![Floats(N), Output(4 * N), F32(1.5), F32(0.25)],
        ),
        elementwise("binary", "badd_f32", &[0, 2], vec![Floats(N), Floats(N), Output(4 * N)]),
        elementwise("binary", "bmul_f16", &[0, 0], vec![Small(2 * N), Small(2 * N), Output(2 * N)]),
        elementwise("binary", "bdiv_f32", &[1, 0], vec![Floats(N), Small(4 * N), Output(4 * N)]),
        elementwise("unary", "ugelu_erf_f32", &[0], vec![Floats(N), Output(4 * N)]),
        elementwise("unary", "usilu_f32", &[0], vec![Floats(N), Output(4 * N)]),
        elementwise("unary", "usin_f32", &[1], vec![Floats(N), Output(4 * N)]),
        elementwise("cast", "cast_f32_bf16", &[0], vec![Floats(N), Output(2 * N)]),
        elementwise(
            "ternary",
            "where_u32_f32",
            &[0, 0, 2],
            vec![Indices(N, 2), Floats(N), Floats(N), Output(4 * N)],
        ),
        Launch::linear(
            "indexing",
            "is_u32_f32",
            N,
            [
                vec![
                    COUNT,
                    U64(2),
                    Shape(dense(&[4096, 4096])),
                    Indices(4096, 4096),
                    Floats(N),
                    Output(4 * N),
                ],
                sizes([1, 4096, 4096, 4096]),
            ]
            .concat(),
        ),
        Launch::linear(
            "indexing",
            "gather_u32_f32",
            N,
            [vec![COUNT, Indices(N, 4096), Floats(N), Output(4 * N)], sizes([4096, 4096, 4096, 1])]
                .concat(),
        ),
        Launch::linear(
            "conv",
            "conv2d_f32",
            N / 16,
            [
                sizes([1 << 20, 256, 256, 1, 1, 1]),
                vec![
                    Shape([dense(&[1, 16, 256, 256]), dense(&[16, 16, 3, 3])].concat()),
                    Floats(N / 16),
                    Floats(2304),
                    Output(N / 4),
                ],
            ]
            .concat(),
        ),
        Launch::linear(
            "conv",
            "im2col_f32",
            9 << 20,
            [
                sizes([9 << 20, 256, 256, 3, 3, 1, 1, 1]),
                vec![Shape(dense(&[1, 16, 256, 256])), Floats(N / 16), Output(36 << 20)],
            ]
            .concat(),
        ),
        Launch::linear(
            "conv",
            "max_pool2d_f32",
            N / 4,
            [sizes([N as u64, 2, 2, 2, 2]), vec![Shape(image), Floats(N), Output(N)]].concat(),
        ),
        Launch::linear(
            "conv",
            "upsample_nearest2d_f32",
            N,
            vec![
                U64(512),
                U64(512),
                F64(0.5),
                F64(0.5),
                Shape(dense(&[4, 16, 256, 256])),
                Floats(N / 4),
                Output(4 * N),
            ],
        ),
        reduction("fast_sum_f32"),
        reduction("fast_argmax_f32"),
        Launch::blocks(
            "reduce",
            "softmax_f32",
            rows,
            [1, 32, 1],
            vec![Floats(N), Output(4 * N), I32(4096)],
        ),
        Launch::blocks(
            "reduce",
            "rmsnorm_f32",
            rows,
            [1024, 1, 1],
            vec![Floats(N), Output(4 * N), Floats(columns), I32(4096), I32(1024), F32(1e-5)],
        ),
        Launch::blocks(
            "reduce",
            "layernorm_f32",
            rows,
            [1024, 1, 1],
            vec![
                Floats(N),
                Output(4 * N),
                Floats(columns),
                Floats(columns),
                I32(4096),
                I32(1024),
                F32(1e-5),
            ],
        ),
        Launch::linear(
            "reduce",
            "rope_f32",
            N / 2,
            vec![
                Floats(N),
                Floats(1 << 18),
                Floats(1 << 18),
                Output(4 * N),
                I32(32),
                I32(1 << 19),
                I32(128),
                I32(0),
            ],
        ),
        Launch {
            shared: 4096,
            ..Launch::blocks(
                "sort",
                "asort_asc_f32",
                rows,
                [1024, 1, 1],
                vec![Floats(N / 4), Output(N), I32(1024), I32(1024)],
            )
        },
        Launch::blocks(
            "quantized",
            "dequantize_block_q4_0_f32",
            N / 256,
            [32, 1, 1],
            vec![q4_0(N), Output(4 * N), I32((N / 32) as i32)],
        ),
        Launch::blocks(
            "quantized",
            "dequantize_mul_mat_vec_q8_0_cuda",
            16384,
            [32, 1, 1],
            vec![q8_0(4 * N), Floats(columns), Output(65536), I32(4096), I32(16384)],
        ),
        Launch::blocks(
            "quantized",
            "mul_mat_vec_q4_0_q8_1_cuda1",
            32768,
            [32, 4, 1],
            vec![
                q4_0(8 * N),
                q8_1(columns),
                Output(131_072),
                I32(4096),
                I32(32768),
                I32(4096),
                I32(32768),
            ],
        ),
        Launch {
            grid: [32, 16, 1],
            ..Launch::blocks(
                "quantized",
                "mul_mat_q4_0",
                1,
                [32, 4, 1],
                vec![
                    q4_0(N),
                    q8_1(N / 4),
                    Output(N),
                    I32(4096),
                    I32(4096),
                    I32(1024),
                    I32(4096),
                    I32(4096),
                ],
            )
        },
    ]
}

/// A sum through `atomicAdd`, which clang's IR makes sequentially consistent and nvcc does not.
pub fn atomic_sum() -> Launch {
    let info = Shape([dense(&[4096, 4096]), vec![4096, 4096]].concat());
    Launch::linear(
        "reduce",
        "sum_f32",
        N,
        vec![COUNT, U64(2), U64(1), info, Floats(N), Output(4 * 4096)],
    )
}

/// The kernels that are specialized: those of `tests/inputs/tunable.cu`, and some of candle's.
pub fn tunable() -> Vec<Launch> {
    let own = |kernel, threads, args| Launch::linear("tunable", kernel, threads, args);
    let from_candle =
        ["affine_f32", "badd_f32", "usin_f32", "conv2d_f32", "max_pool2d_f32", "fast_sum_f32"];
    let launches = vec![
        own(
            "convolve",
            N,
            vec![Floats(N), Floats(25), Output(4 * N), I32(4096), I32(4096), I32(2)],
        ),
        own(
            "permute",
            N,
            vec![
                Floats(N),
                Output(4 * N),
                I32(4),
                Shape(vec![64, 64, 64, 64, 4096, 262_144, 64, 1]),
            ],
        ),
        own("matrix_power", N / 16, vec![Floats(N), Output(4 * N), I32(4), I32(6)]),
        own("polynomial", N, vec![Floats(N), Floats(11), Output(4 * N), I32(10)]),
        own("pool", N, vec![Floats(N), Output(4 * N), I32(4096), I32(3), I32(1)]),
        own("saxpy", N, vec![Floats(N), Floats(N), Output(4 * N), F32(2.5), I32(N as i32)]),
        own("hash_rounds", N, vec![Output(4 * N), I32(12), I32(1_000_003)]),
        own("row_sums", 256 * 4096, vec![Floats(N), Output(4 * 4096), I32(4096)]),
    ];
    launches
        .into_iter()
        .chain(candle().into_iter().filter(|launch| from_candle.contains(&launch.kernel.as_str())))
        .collect()
}

/// The buffer for `tests/cases/spec_constants.ll`, with this byte in its padding.
pub fn sycl_blob(padding: u8) -> Vec<u8> {
    let vector = [1.0_f32, 2.0, -0.5, 8.0].map(f32::to_le_bytes).concat();
    let fields: [(usize, &[u8]); 13] = [
        (0, &[0x11]),
        (4, &0x2233_4455_u32.to_le_bytes()),
        (8, &(-2_i16).to_le_bytes()),
        (16, &1.5_f64.to_le_bytes()),
        (24, &[1]),
        (32, &vector),
        (48, &7_u16.to_le_bytes()),
        (52, &[8]),
        (56, &900_u32.to_le_bytes()),
        (60, &[9]),
        (64, &1000_u32.to_le_bytes()),
        (68, &5_u32.to_le_bytes()),
        (72, &123_456_u32.to_le_bytes()),
    ];
    let mut blob = vec![padding; 76];
    fields.iter().for_each(|(offset, bytes)| blob[*offset..][..bytes.len()].copy_from_slice(bytes));
    blob
}
