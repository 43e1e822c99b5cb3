//! Seeded random kernels, made of the constructs that libNVVM's dialects lack.
//!
//! `@k(ptr %in, ptr %out)` reads 16 words a thread, and stores the result of every operation as
//! 16 bytes. No operation can give poison, and NaNs are made canonical, so two right compilers
//! agree to the bit.

use fastrand::Rng;
use std::collections::BTreeSet;

/// The operations in one kernel.
pub const OPERATIONS: usize = 48;
/// The bytes that a thread reads.
pub const INPUT_BYTES: usize = 16 * 8;
/// The bytes that a thread writes.
pub const OUTPUT_BYTES: usize = OPERATIONS * 16;

/// Each type, its name in an intrinsic, and its width.
const INTEGERS: [(&str, &str, u32); 8] = [
    ("i8", "i8", 8),
    ("i16", "i16", 16),
    ("i24", "i24", 24),
    ("i32", "i32", 32),
    ("i64", "i64", 64),
    ("i128", "i128", 128),
    ("<2 x i16>", "v2i16", 32),
    ("<4 x i32>", "v4i32", 128),
];
const REALS: [(&str, &str, u32); 7] = [
    ("half", "f16", 16),
    ("bfloat", "bf16", 16),
    ("float", "f32", 32),
    ("double", "f64", 64),
    ("<2 x half>", "v2f16", 32),
    ("<2 x bfloat>", "v2bf16", 32),
    ("<2 x float>", "v2f32", 64),
];
#[rustfmt::skip]
const INTEGER_INTRINSICS: [(&str, usize); 16] = [
    ("smax", 2), ("smin", 2), ("umax", 2), ("umin", 2), ("sadd.sat", 2), ("uadd.sat", 2), ("ssub.sat", 2), ("usub.sat", 2),
    ("fshl", 3), ("fshr", 3), ("ctpop", 1), ("bitreverse", 1), ("abs", 0), ("ctlz", 0), ("cttz", 0), ("scmp", 2),
];
#[rustfmt::skip]
const REAL_INTRINSICS: [(&str, usize); 14] = [
    ("fabs", 1), ("floor", 1), ("ceil", 1), ("trunc", 1), ("rint", 1), ("roundeven", 1), ("round", 1), ("sqrt", 1),
    ("minimum", 2), ("maximum", 2), ("minimumnum", 2), ("maximumnum", 2), ("copysign", 2), ("fma", 3),
];

type Kind = (&'static str, &'static str, u32);

struct Generator {
    random: Rng,
    body: Vec<String>,
    declarations: BTreeSet<String>,
    /// Earlier results, as `i128`.
    pool: Vec<String>,
}

/// The IR of the kernel for `seed`, and a description of each operation.
pub fn kernel(seed: u64) -> (String, Vec<String>) {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        body: Vec::new(),
        declarations: BTreeSet::new(),
        pool: Vec::new(),
    };
    for index in 0..INPUT_BYTES / 16 {
        let address = generator.emit(format!(
            "getelementptr inbounds nuw [{} x i128], ptr %in, i32 %thread, i32 {index}",
            INPUT_BYTES / 16
        ));
        let value = generator.emit(format!("load i128, ptr {address}"));
        generator.pool.push(value);
    }
    let describe = |index| {
        let start = generator.body.len();
        let result = generator.operation();
        let description = generator.body[start..].join("\n");
        let address = generator.emit(format!(
            "getelementptr inbounds [{OPERATIONS} x i128], ptr %out, i32 %thread, i32 {index}"
        ));
        generator.body.push(format!("store i128 {result}, ptr {address}"));
        generator.pool.push(result);
        description
    };
    let descriptions = (0..OPERATIONS).map(describe).collect();
    let (declarations, body) =
        (Vec::from_iter(generator.declarations).join("\n"), generator.body.join("\n  "));
    let ir = format!(
        "target triple = \"nvptx64-nvidia-cuda\"\n{declarations}\ndeclare i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n\
         define ptx_kernel void @k(ptr noalias captures(none) %in, ptr noalias %out) {{\n  \
         %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n  {body}\n  ret void\n}}\n"
    );
    (ir, descriptions)
}

impl Generator {
    fn emit(&mut self, operation: String) -> String {
        let name = format!("%v{}", self.body.len());
        self.body.push(format!("{name} = {operation}"));
        name
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn call(&mut self, result: &str, name: &str, arguments: &[(&str, String)]) -> String {
        let types: Vec<&str> = arguments.iter().map(|(ty, _)| *ty).collect();
        self.declarations.insert(format!("declare {result} @llvm.{name}({})", types.join(", ")));
        let arguments: Vec<String> =
            arguments.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
        self.emit(format!("call {result} @llvm.{name}({})", arguments.join(", ")))
    }

    /// Mostly an input, which has all bit patterns. Else an earlier result, or a constant at the
    /// end of a range, for which compilers have special forms.
    fn operand(&mut self, (ty, _, bits): Kind) -> String {
        let reach = if self.random.u8(..3) == 0 { self.pool.len() } else { INPUT_BYTES / 16 };
        let wide = match self.random.u8(..6) {
            0 => self.pick(&[0, 0, 1, -1, 1 << (bits - 1), !(-1_i128 << (bits - 1))]).to_string(),
            _ => self.pool[self.random.usize(..reach)].clone(),
        };
        let narrow =
            if bits < 128 { self.emit(format!("trunc i128 {wide} to i{bits}")) } else { wide };
        self.emit(format!("bitcast i{bits} {narrow} to {ty}"))
    }

    fn operands(&mut self, kind: Kind, count: usize) -> Vec<(&'static str, String)> {
        (0..count).map(|_| (kind.0, self.operand(kind))).collect()
    }

    fn widen(&mut self, (ty, _, bits): Kind, value: &str) -> String {
        let integer = self.emit(format!("bitcast {ty} {value} to i{bits}"));
        if bits < 128 { self.emit(format!("zext i{bits} {integer} to i128")) } else { integer }
    }

    fn widen_real(&mut self, kind: Kind, value: &str) -> String {
        let (ty, flag) = (kind.0, if kind.0.starts_with('<') { "<2 x i1>" } else { "i1" });
        let is_nan = self.emit(format!("fcmp uno {ty} {value}, {value}"));
        let canonical =
            self.emit(format!("select {flag} {is_nan}, {ty} zeroinitializer, {ty} {value}"));
        self.widen(kind, &canonical)
    }

    fn operation(&mut self) -> String {
        let (integer, real) = (self.pick(&INTEGERS), self.pick(&REALS));
        let (scalar_integer, scalar_real) = (self.pick(&INTEGERS[..5]), self.pick(&REALS[..4]));
        match self.random.u8(..11) {
            0 | 1 => {
                let (name, count) = self.pick(&INTEGER_INTRINSICS);
                let mut arguments = self.operands(integer, count.max(1));
                arguments.extend((count == 0).then(|| ("i1", "false".to_owned())));
                let suffix = if name == "scmp" {
                    format!("{0}.{0}", integer.1)
                } else {
                    integer.1.to_owned()
                };
                let result = self.call(integer.0, &format!("{name}.{suffix}"), &arguments);
                self.widen(integer, &result)
            }
            2 | 3 => {
                let (name, count) = self.pick(&REAL_INTRINSICS);
                let arguments = self.operands(real, count);
                let result = self.call(real.0, &format!("{name}.{}", real.1), &arguments);
                self.widen_real(real, &result)
            }
            // A multiply that feeds an add must not fuse.
            4 => {
                let (first, second) =
                    (self.pick(&["fmul", "fmul", "fdiv", "frem"]), self.pick(&["fadd", "fsub"]));
                let [a, b, c] = [(); 3].map(|()| self.operand(real));
                let product = self.emit(format!("{first} {} {a}, {b}", real.0));
                let negated = self.emit(format!("fneg {} {product}", real.0));
                let result = self.emit(format!("{second} {} {negated}, {c}", real.0));
                self.widen_real(real, &result)
            }
            5 => {
                let (name, value) =
                    (self.pick(&["fptosi", "fptoui"]), self.operands(scalar_real, 1));
                let result = self.call(
                    scalar_integer.0,
                    &format!("{name}.sat.{}.{}", scalar_integer.1, scalar_real.1),
                    &value,
                );
                self.widen(scalar_integer, &result)
            }
            6 => {
                let source = self.pick(&[REALS[2], REALS[3], INTEGERS[1], INTEGERS[3]]);
                let (value, target) = (self.operand(source), self.pick(&REALS[..2]));
                let cast = if source.0.starts_with('i') {
                    self.pick(&["sitofp", "uitofp"])
                } else {
                    "fptrunc"
                };
                let narrow = self.emit(format!("{cast} {} {value} to {}", source.0, target.0));
                let result = self.emit(format!("fpext {} {narrow} to float", target.0));
                self.widen_real(REALS[2], &result)
            }
            7 => {
                let (name, arguments) = (
                    self.pick(&["sadd", "usub", "smul", "umul"]),
                    self.operands(scalar_integer, 2),
                );
                let pair = format!("{{ {}, i1 }}", scalar_integer.0);
                let both = self.call(
                    &pair,
                    &format!("{name}.with.overflow.{}", scalar_integer.1),
                    &arguments,
                );
                let [value, overflowed] =
                    [0, 1].map(|field| self.emit(format!("extractvalue {pair} {both}, {field}")));
                let result = self
                    .emit(format!("select i1 {overflowed}, {0} 1, {0} {value}", scalar_integer.0));
                self.widen(scalar_integer, &result)
            }
            8 => {
                let (name, kind) = (self.pick(&["udiv", "urem"]), self.pick(&INTEGERS[..6]));
                let [a, b] = [(); 2].map(|()| self.operand(kind));
                let (frozen, shift) =
                    (self.emit(format!("freeze {} {b}", kind.0)), self.random.u32(..kind.2));
                let small = self.emit(format!("lshr {} {frozen}, {shift}", kind.0));
                let divisor = self.emit(format!("or {} {small}, 1", kind.0));
                let result = self.emit(format!("{name} {} {a}, {divisor}", kind.0));
                self.widen(kind, &result)
            }
            9 => {
                let (name, arguments) =
                    (self.pick(&["add", "xor", "smax", "umin"]), self.operands(INTEGERS[7], 1));
                let result = self.call("i32", &format!("vector.reduce.{name}.v4i32"), &arguments);
                self.widen(INTEGERS[3], &result)
            }
            // Through memory, at a variable offset.
            _ => {
                let (value, amount) = (self.operand(INTEGERS[5]), self.operand(INTEGERS[4]));
                let (source, copy) = (
                    self.emit("alloca [2 x i128]".to_owned()),
                    self.emit("alloca i128".to_owned()),
                );
                self.declarations.insert("declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)\ndeclare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)".to_owned());
                self.body.push(format!("call void @llvm.memset.p0.i64(ptr {source}, i8 7, i64 32, i1 false)\n  store i128 {value}, ptr {source}"));
                let offset = self.emit(format!("and i64 {amount}, 15"));
                let start =
                    self.emit(format!("getelementptr inbounds i8, ptr {source}, i64 {offset}"));
                self.body.push(format!(
                    "call void @llvm.memmove.p0.p0.i64(ptr {copy}, ptr {start}, i64 16, i1 false)"
                ));
                self.emit(format!("load i128, ptr {copy}"))
            }
        }
    }
}
