; Every thread updates the same few words, in each way that needs its own lowering.
target triple = "nvptx64-nvidia-cuda"

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()

define ptx_kernel void @contend(ptr %out) {
entry:
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %base = mul i32 %block, 256
  %id = add i32 %base, %lane
  %real = uitofp i32 %id to float
  %bit = and i32 %id, 3
  %bit8 = trunc i32 %bit to i8
  %mask = shl i8 1, %bit8
  %w1 = getelementptr i32, ptr %out, i32 1
  %w2 = getelementptr i32, ptr %out, i32 2
  %w3 = getelementptr i32, ptr %out, i32 3
  %w4 = getelementptr i32, ptr %out, i32 4
  %w5 = getelementptr i32, ptr %out, i32 5
  %w6 = getelementptr i32, ptr %out, i32 6
  %w6.1 = getelementptr i8, ptr %w6, i32 1
  %w6.2 = getelementptr i8, ptr %w6, i32 2
  %w7 = getelementptr i32, ptr %out, i32 7
  %w8 = getelementptr i32, ptr %out, i32 8
  %w10 = getelementptr i32, ptr %out, i32 10
  %w11 = getelementptr i32, ptr %out, i32 11
  %lock = getelementptr i32, ptr %out, i32 12
  %guarded = getelementptr i32, ptr %out, i32 13
  atomicrmw add ptr %out, i32 1 syncscope("device") monotonic
  atomicrmw sub ptr %w1, i32 2 seq_cst
  atomicrmw umax ptr %w2, i32 %id acq_rel
  atomicrmw fadd ptr %w3, float 1.0 syncscope("device") monotonic
  atomicrmw fadd ptr %w4, float 0.5 release
  atomicrmw fmax ptr %w5, float %real seq_cst
  atomicrmw or ptr %w6.1, i8 %mask acq_rel
  atomicrmw add ptr %w6.2, i16 3 syncscope("device") monotonic
  atomicrmw uinc_wrap ptr %w7, i32 999 syncscope("device") monotonic
  atomicrmw add ptr %w8, i64 4294967297 monotonic
  atomicrmw xor ptr %w10, i32 %id syncscope("device") acquire
  fence syncscope("device") seq_cst
  store atomic i32 9, ptr %w11 release, align 4
  %first = icmp eq i32 %lane, 0
  br i1 %first, label %acquire, label %done

acquire:
  %attempt = cmpxchg ptr %lock, i32 0, i32 1 syncscope("device") acquire monotonic
  %won = extractvalue { i32, i1 } %attempt, 1
  br i1 %won, label %critical, label %acquire

critical:
  %old = load i32, ptr %guarded
  %nine = load atomic i32, ptr %w11 acquire, align 4
  %new = add i32 %old, %nine
  store i32 %new, ptr %guarded
  atomicrmw xchg ptr %lock, i32 0 syncscope("device") release
  br label %done

done:
  ret void
}
