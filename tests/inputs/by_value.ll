; A struct goes by value from a kernel through direct and indirect calls. Each callee changes only
; its own copy. With { 3, 4 }, the kernel writes 71, 71, 3 and 4.

%pair = type { i32, i32 }

@chosen = internal addrspace(1) global ptr @through_pointer

define internal i32 @weigh(ptr byval(%pair) align 4 %pair) noinline {
  %second = getelementptr %pair, ptr %pair, i32 0, i32 1
  %low = load i32, ptr %pair
  %high = load i32, ptr %second
  store volatile i32 0, ptr %pair
  %scaled = mul i32 %high, 16
  %sum = add i32 %scaled, %low
  ret i32 %sum
}

define internal i32 @direct(ptr byval(%pair) align 4 %pair) noinline {
  %first = call i32 @weigh(ptr byval(%pair) align 4 %pair)
  %again = call i32 @weigh(ptr byval(%pair) align 4 %pair)
  %same = and i32 %first, %again
  %result = add i32 %same, 4
  ret i32 %result
}

define internal i32 @through_pointer(ptr byval(%pair) align 4 %pair) noinline {
  %result = call i32 @direct(ptr byval(%pair) align 4 %pair)
  ret i32 %result
}

define ptx_kernel void @k(ptr %out, ptr byval(%pair) align 4 %pair) {
  %a = call i32 @direct(ptr byval(%pair) align 4 %pair)
  %callee = load volatile ptr, ptr addrspace(1) @chosen
  %b = call i32 %callee(ptr byval(%pair) align 4 %pair)
  %own = load %pair, ptr %pair
  %at.b = getelementptr i32, ptr %out, i32 1
  %at.own = getelementptr i32, ptr %out, i32 2
  store i32 %a, ptr %out
  store i32 %b, ptr %at.b
  store %pair %own, ptr %at.own
  ret void
}
