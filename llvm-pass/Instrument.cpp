//===- Instrument.cpp - Insert the calls of abi/site.h --------------------===//
// SPDX-License-Identifier: MIT
//===----------------------------------------------------------------------===//

#include "Assembly.h"
#include "Hooks.h"
#include "Passes.h"
#include "SiteTable.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Support/Regex.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace kconc;

/// The address space of %gs, through which x86-64 Linux reaches per-CPU data.
static constexpr unsigned PerCpuSpace = 256;

bool kconc::mustStayUntouched(const Function &F) {
  static const Regex Section("^\\.(noinstr|entry|cpuidle|head|init)\\.text");
  return F.isDeclaration() || F.hasFnAttribute(Attribute::Naked) ||
         F.hasFnAttribute(Attribute::DisableSanitizerInstrumentation) ||
         Section.match(F.getSection());
}

/// These exist only in debug kernels, so they must order nothing.
static bool isDebugCheck(const Function &F) {
  static const Regex Name(
      "^(__might_(sleep|resched|fault)|rcu_is_watching|debug_lockdep_rcu_enabled|"
      "rcu_read_lock_([a-z]+_)?held|rcu_lockdep_current_cpu_online)$");
  return Name.match(F.getName());
}

static bool isRealCall(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  return Call && !Call->isInlineAsm() && !isa<IntrinsicInst>(Call);
}

namespace {
class Instrumenter {
public:
  explicit Instrumenter(Module &M)
      : M(M), Builder(M.getContext()), Sites(M) {}

  void run(Mode How) {
    for (Function &F : M) {
      if (mustStayUntouched(F))
        continue;
      if (How == Mode::Tool || isDebugCheck(F))
        muteOutgoingCalls(F, How);
      else
        hookFunction(F, How);
    }
    Sites.emit();
  }

private:
  Value *gateByte(size_t Offset) {
    Constant *Gate = M.getOrInsertGlobal("__kconc_gate", nullptr, [&] {
      auto *Variable = new GlobalVariable(
          M, Builder.getInt16Ty(), false, GlobalValue::ExternalLinkage, nullptr,
          "__kconc_gate", nullptr, GlobalValue::NotThreadLocal, PerCpuSpace);
      Variable->setDSOLocal(true);
      return Variable;
    });
    return Builder.CreateConstGEP1_64(Builder.getInt8Ty(), Gate, Offset);
  }

  void muteOutgoingCalls(Function &F, Mode How) {
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      if (!isRealCall(I))
        continue;
      auto &Call = cast<CallInst>(I);
      const Function *Callee = Call.getCalledFunction();
      if (Call.isMustTailCall() ||
          (How == Mode::Tool && Callee && !Callee->isDeclaration()))
        continue;
      Builder.SetInsertPoint(&Call);
      Value *Saved = Builder.CreateLoad(Builder.getInt16Ty(), gateByte(0), true);
      Builder.CreateStore(Builder.getInt8(1),
                          gateByte(offsetof(kconc_gate, closed)), true);
      if (Call.doesNotReturn())
        continue;
      Builder.SetInsertPoint(Call.getNextNode());
      Builder.CreateStore(Saved, gateByte(0), true);
    }
  }

  void hookFunction(Function &F, Mode How) {
    SmallVector<Hook> Hooks;
    SmallVector<Instruction *> Spins, UnseenReads, Spent;
    for (BasicBlock &Block : F) {
      // The runtime clears the mark, and any call or hook may reach the runtime.
      bool Marked = false;
      for (Instruction &I : Block) {
        std::optional<Hook> H = hookFor(I);
        if (H && (How == Mode::Traced || neededWhenUntraced(*H))) {
          H->Flags |= How == Mode::Traced ? 0 : KCONC_SITE_UNTRACED;
          Hooks.push_back(*H);
          Marked = false;
        } else if (H && (H->Kind == KCONC_LOAD || H->Kind == KCONC_UPDATE)) {
          if (!std::exchange(Marked, true))
            UnseenReads.push_back(&I);
        } else if (isCpuRelax(I)) {
          Spins.push_back(&I);
          Marked = false;
        } else if (isRealCall(I)) {
          Marked = false;
        }
        if (!markerWord(I, "keep").empty() || !markerWord(I, "barrier").empty())
          Spent.push_back(&I);
      }
    }

    for (Instruction *Read : UnseenReads) {
      Builder.SetInsertPoint(Read);
      Builder.CreateStore(Builder.getInt8(1),
                          gateByte(offsetof(kconc_gate, unseen)), true);
    }
    for (Instruction *Spin : Spins) {
      Builder.SetInsertPoint(Spin);
      call("__kconc_relax", Builder.getVoidTy(), {});
    }
    SmallVector<Constant *> Addresses;
    for (const Hook &H : Hooks)
      Addresses.push_back(addSites(H));
    // Splitting a block from its end moves each instruction only once.
    for (auto [H, Site] : reverse(zip(Hooks, Addresses)))
      insertHook(H, Site);
    for (Instruction *Marker : Spent)
      Marker->eraseFromParent();
  }

  Constant *addSites(const Hook &H) {
    Constant *Site = Sites.add(H);
    if (H.CopyDestination) {
      Hook Store = H;
      Store.Kind = KCONC_STORE;
      Store.Flags = 0;
      Sites.add(Store);
    }
    return Site;
  }

  CallInst *call(StringRef Name, Type *Result, ArrayRef<Value *> Arguments) {
    SmallVector<Type *> Types;
    for (Value *Argument : Arguments)
      Types.push_back(Argument->getType());
    FunctionCallee Callback =
        M.getOrInsertFunction(Name, FunctionType::get(Result, Types, false));
    cast<Function>(Callback.getCallee())->setDSOLocal(true);
    CallInst *Call = Builder.CreateCall(Callback, Arguments);
    Call->setDoesNotThrow();
    return Call;
  }

  /// Leave the builder in a block that runs before \p I if the gate is open.
  void enterGuard(Instruction *I, const DebugLoc &Place) {
    Builder.SetInsertPoint(I);
    Builder.SetCurrentDebugLocation(Place);
    Value *Closed = Builder.CreateLoad(
        Builder.getInt8Ty(), gateByte(offsetof(kconc_gate, closed)), true);
    Builder.SetInsertPoint(SplitBlockAndInsertIfThen(
        Builder.CreateIsNull(Closed), I, /*Unreachable=*/false,
        MDBuilder(M.getContext()).createUnlikelyBranchWeights()));
    Builder.SetCurrentDebugLocation(Place);
  }

  Value *asWord(Value *V) {
    if (!V)
      return Builder.getInt64(0);
    if (V->getType()->isPointerTy())
      return Builder.CreatePtrToInt(V, Builder.getInt64Ty());
    return Builder.CreateZExtOrTrunc(V, Builder.getInt64Ty());
  }

  /// How far past its memory operand a bit instruction reaches.
  Value *bitOffset(const Hook &H) {
    uint64_t Size = cast<ConstantInt>(H.Size)->getZExtValue();
    Value *Bit = Builder.CreateSExtOrTrunc(H.BitNumber, Builder.getInt64Ty());
    return Builder.CreateShl(Builder.CreateAShr(Bit, Log2_64(Size * 8)),
                             Log2_64(Size));
  }

  void insertHook(const Hook &H, Constant *Site) {
    enterGuard(H.At, H.At->getDebugLoc());
    if (!H.Pointer) {
      call("__kconc_barrier", Builder.getVoidTy(), {Site});
      return;
    }
    if (H.Kind == KCONC_LOCK || H.Kind == KCONC_UNLOCK)
      return insertLockHook(H, Site);

    Value *Offset = H.BitNumber ? bitOffset(H) : nullptr;
    Value *Address = *H.Pointer;
    if (Offset)
      Address = Builder.CreatePtrAdd(Address, Offset);
    if (H.Kind != KCONC_LOAD) {
      call(H.Kind == KCONC_STORE ? "__kconc_store" : "__kconc_update",
           Builder.getVoidTy(),
           {Site, Address, asWord(H.Size), asWord(H.Operand)});
      return;
    }
    Value *Source =
        H.CopyDestination
            ? call("__kconc_copy", Builder.getPtrTy(),
                   {Site, Address, asWord(H.Size), H.CopyDestination})
            : call("__kconc_load", Builder.getPtrTy(),
                   {Site, Address, asWord(H.Size)});
    if (Offset)
      Source = Builder.CreatePtrAdd(Source, Builder.CreateNeg(Offset));
    redirectLoad(H, Source);
  }

  void redirectLoad(const Hook &H, Value *Source) {
    BasicBlock *Guarded = Builder.GetInsertBlock();
    Builder.SetInsertPoint(H.At);
    PHINode *Chosen = Builder.CreatePHI(Builder.getPtrTy(), 2);
    Chosen->addIncoming(Source, Guarded);
    Chosen->addIncoming(*H.Pointer, Guarded->getSinglePredecessor());
    H.Pointer->set(Chosen);
  }

  void insertLockHook(const Hook &H, Constant *Site) {
    call("__kconc_lock_begin", Builder.getVoidTy(), {Site, *H.Pointer});
    enterGuard(H.At->getNextNode(), H.At->getDebugLoc());
    Value *Succeeded = Builder.getTrue();
    if (H.Result != LockResult::Always)
      Succeeded = H.Result == LockResult::Zero ? Builder.CreateIsNull(H.At)
                                               : Builder.CreateIsNotNull(H.At);
    call("__kconc_lock_end", Builder.getVoidTy(),
         {Site, *H.Pointer, asWord(Succeeded)});
  }

  Module &M;
  IRBuilder<> Builder;
  SiteTable Sites;
};
} // namespace

void kconc::instrument(Module &M, Mode How) { Instrumenter(M).run(How); }
