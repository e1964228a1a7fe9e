//===- PerCpu.h - The runtime's per-CPU variables ---------------*- C++ -*-===//
// SPDX-License-Identifier: MIT
//===----------------------------------------------------------------------===//

#ifndef KCONC_PERCPU_H
#define KCONC_PERCPU_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace kconc {

/// The address space of %gs, through which x86-64 Linux reaches per-CPU data.
constexpr unsigned PerCpuSpace = 256;

/// A pointer to this CPU's copy of the variable \p Name, plus \p Offset.
inline llvm::Value *perCpuField(llvm::IRBuilder<> &Builder, llvm::StringRef Name,
                                size_t Offset = 0) {
  llvm::Module &M = *Builder.GetInsertBlock()->getModule();
  llvm::Constant *Variable = M.getOrInsertGlobal(Name, nullptr, [&] {
    auto *Made = new llvm::GlobalVariable(
        M, Builder.getInt32Ty(), false, llvm::GlobalValue::ExternalLinkage,
        nullptr, Name, nullptr, llvm::GlobalValue::NotThreadLocal, PerCpuSpace);
    Made->setDSOLocal(true);
    return Made;
  });
  return Builder.CreateConstGEP1_64(Builder.getInt8Ty(), Variable, Offset);
}

} // namespace kconc

#endif
