#pragma once

namespace lamella {

#ifdef __x86_64__
template <auto kLoops, class... Arguments>
[[gnu::target("avx2")]] auto CallWithAvx2(Arguments... arguments) {
  return kLoops(arguments...);
}
#endif

/// Calls a function of plain loops, as compiled for the widest vectors that the processor has. The function must be
/// `always_inline`. (With `target_clones`, Clang leaves the inline functions that a clone calls undefined.)
template <auto kLoops, class... Arguments>
auto Vectorized(Arguments... arguments) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return CallWithAvx2<kLoops>(arguments...);
#endif
  return kLoops(arguments...);
}

}  // namespace lamella
