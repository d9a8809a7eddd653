"""The compiled back end: a plan as vectorised machine code, by way of LLVM."""
