//! LLVM's back ends.
#![allow(unsafe_code)]

use super::ffi::*;
use llvm_sys::{target::*, target_machine::*};
use std::ptr::null_mut;

/// A back end, set up for one CPU.
pub struct Machine(pub(super) LLVMTargetMachineRef);

/// Whether a CPU has a feature, both in LLVM's names. `None` for a CPU that LLVM does not know.
pub fn cpu_has(triple: &str, cpu: &str, feature: &str) -> Option<bool> {
    let [triple, cpu, feature] = [triple, cpu, feature].map(c_string);
    let answer = unsafe { atomicsCpuHas(triple.as_ptr(), cpu.as_ptr(), feature.as_ptr()) };
    (answer >= 0).then_some(answer > 0)
}

/// LLVM's name for the CPU that this runs on.
pub fn host_cpu() -> String {
    unsafe { take_message(LLVMGetHostCPUName()) }
}

impl Machine {
    pub fn new(triple: &str, cpu: &str, features: &str, opt_level: u8) -> Result<Self, String> {
        if cpu_has(triple, cpu, "").is_none() {
            return Err(format!("LLVM knows no `{cpu}` for {triple}"));
        }
        let level = match opt_level {
            0 => LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
            1 => LLVMCodeGenOptLevel::LLVMCodeGenLevelLess,
            2 => LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            _ => LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
        };
        let [triple, cpu, features] = [triple, cpu, features].map(c_string);
        let (mut target, mut error) = (null_mut(), null_mut());
        atomicsInitializeTargets();
        unsafe {
            if LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut error) != 0 {
                return Err(take_message(error));
            }
            Ok(Self(LLVMCreateTargetMachine(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                level,
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelDefault,
            )))
        }
    }

    pub fn data_layout(&self) -> String {
        unsafe {
            let layout = LLVMCreateTargetDataLayout(self.0);
            let text = take_message(LLVMCopyStringRepOfTargetData(layout));
            LLVMDisposeTargetData(layout);
            text
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        unsafe { LLVMDisposeTargetMachine(self.0) }
    }
}
