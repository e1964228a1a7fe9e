//===- Orders.cpp - Pin down LKMM's strengths before optimisation ---------===//
// SPDX-License-Identifier: MIT
//===----------------------------------------------------------------------===//

#include "Assembly.h"
#include "Passes.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace kconc;

static StringRef rcuMarkerFor(StringRef Callee) {
  return StringSwitch<StringRef>(Callee)
      .Case("rcu_read_lock", "rcu_lock")
      .Case("rcu_read_unlock", "rcu_unlock")
      .Cases("synchronize_rcu", "synchronize_rcu_expedited", "synchronize_srcu",
             "synchronize_srcu_expedited", "grace_period")
      .Default("");
}

void kconc::markRcuCalls(Module &M) {
  for (Function &Callee : M) {
    StringRef Word = rcuMarkerFor(Callee.getName());
    if (Word.empty())
      continue;
    for (User *U : Callee.users())
      if (auto *Call = dyn_cast<CallInst>(U))
        if (Call->getCalledFunction() == &Callee)
          insertMarker(Call, Call->getDebugLoc(), "barrier", Word);
  }
}

/// The atomic or bit operation that the programmer called. x86 builds the weak
/// ones from the strong ones, so only the outermost name tells the order.
static StringRef operationName(const Instruction &I) {
  static const Regex Header("include/(linux/atomic/|asm-generic/bitops/|"
                            "asm/(atomic[0-9_]*|bitops)\\.h)");
  StringRef Name;
  for (const DILocation *Frame = I.getDebugLoc();
       Frame && Header.match(Frame->getFilename());
       Frame = Frame->getInlinedAt())
    Name = Frame->getScope()->getSubprogram()->getName();
  return Name;
}

static StringRef orderOfOperation(StringRef Name, const AsmAccess &Access) {
  static const Regex ReturnsNothing(
      "^(raw_|arch_)?(atomic(64|_long)?_(add|sub|inc|dec|and|andnot|or|xor)|"
      "(set|clear|change)_bit)$");
  if (Name.ends_with("_lock") && Access.BitNumber)
    return "bit_lock";
  if (Name.ends_with("_acquire") || Name.ends_with("_lock"))
    return "acquire";
  if (Name.ends_with("_release") || Name.contains("_unlock"))
    return "release";
  if (!Access.Writes || Name.ends_with("_relaxed"))
    return "relaxed";
  if (ReturnsNothing.match(Name))
    return "no_return";
  return Access.Atomic ? "mb" : "plain";
}

/// An LLVM ordering costs nothing on x86, and no transformation may lose it.
template <typename AccessType>
static bool pinScalar(AccessType &Access, Type *Scalar, AtomicOrdering Order) {
  if (!Scalar->isIntOrPtrTy())
    return false;
  const DataLayout &Layout = Access.getModule()->getDataLayout();
  Access.setAlignment(Align(Layout.getTypeStoreSize(Scalar)));
  Access.setAtomic(Order);
  // Merged with a like access in another branch, it would lose its line.
  insertMarker(&Access, Access.getDebugLoc(), "keep", "apart");
  insertMarker(Access.getNextNode(), Access.getDebugLoc(), "keep", "apart");
  return true;
}

static void pinAccess(Instruction &Access, Value *Pointer, StringRef Word) {
  if (parseAsmAccess(Access)) {
    if (markerWord(Access, "order").empty())
      appendMarker(cast<CallBase>(Access), "order", Word);
    return;
  }
  if (auto *Load = dyn_cast<LoadInst>(&Access))
    if (pinScalar(*Load, Load->getType(), AtomicOrdering::Acquire))
      return;
  if (auto *Store = dyn_cast<StoreInst>(&Access))
    if (Store->getPointerOperand() == Pointer &&
        pinScalar(*Store, Store->getValueOperand()->getType(),
                  AtomicOrdering::Release))
      return;
  // An access of no known form, such as a struct's copy, gets barriers instead.
  if (Word != "acquire")
    insertMarker(&Access, Access.getDebugLoc(), "barrier", "release");
  if (Word != "release" && !Access.isTerminator())
    insertMarker(Access.getNextNode(), Access.getDebugLoc(), "barrier",
                 "acquire");
}

static void pinPointerMarker(CallBase &Marker) {
  StringRef Word = markerWord(Marker, "pointer");
  SmallVector<User *> Users(Marker.users());
  for (User *U : Users)
    if (!isa<PHINode>(U))
      pinAccess(*cast<Instruction>(U), &Marker, Word);
  Marker.replaceAllUsesWith(Marker.getArgOperand(0));
  Marker.eraseFromParent();
}

void kconc::pinOrders(Module &M) {
  for (Function &F : M) {
    SmallVector<CallBase *> PointerMarkers, Assembly;
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isInlineAsm())
        (markerWord(I, "pointer").empty() ? Assembly : PointerMarkers)
            .push_back(Call);

    for (CallBase *Marker : PointerMarkers)
      pinPointerMarker(*Marker);
    for (CallBase *Call : Assembly) {
      if (!markerWord(*Call, "barrier").empty())
        Call->setCannotMerge();
      else if (auto Access = parseAsmAccess(*Call))
        if (markerWord(*Call, "order").empty())
          appendMarker(*Call, "order",
                       orderOfOperation(operationName(*Call), *Access));
    }
  }
}
