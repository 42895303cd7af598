//! A guest's floats do not depend on the mode that the host keeps its CPU in.

use std::arch::asm;

use updraft::*;

use super::{Guest, trap_of};

/// Rounds toward zero; where it can, it also flushes subnormals, as `-ffast-math` has it.
const UNUSUAL: u32 = cfg_select! {
    target_arch = "x86_64" => 0xffc0,
    any(target_arch = "aarch64", target_arch = "arm") => 0x1c0_0000,
    target_arch = "riscv64" => 1,
};
const STANDARD: u32 = if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 };

/// Sets the mode, and returns the old one.
fn swap_mode(new: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: the test does no arithmetic on floats of its own.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new);
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {:x}, fpcr", "msr fpcr, {:x}", inout(reg) old, in(reg) u64::from(new));
        #[cfg(target_arch = "arm")]
        asm!("vmrs {}, fpscr", "vmsr fpscr, {}", inout(reg) old, in(reg) new);
        #[cfg(target_arch = "riscv64")]
        asm!("fsrm {}, {}", inout(reg) old, in(reg) new);
    }
    let status = cfg_select! {
        target_arch = "x86_64" => 0x3f,
        target_arch = "arm" => 0xf800_009f,
        _ => 0,
    };
    old & !status
}

const WAT: &str = r#"(module (import "" "" (func $host (param i32)))
    (func (export "run") (param $mode i32) (param $tiny f32) (param $one f32) (result i32 i32)
      (i32.reinterpret_f32 (f32.mul (local.get $tiny) (f32.const 0.5)))
      (call $host (local.get $mode))
      (i32.reinterpret_f32 (f32x4.extract_lane 1
        (f32x4.div (f32x4.splat (local.get $one)) (v128.const f32x4 3 3 3 3)))))
    (func (export "trap") unreachable))"#;

#[test]
fn the_guest_gets_the_standard_mode_and_the_host_its_own() {
    for (before, after) in [(UNUSUAL, UNUSUAL), (STANDARD, UNUSUAL), (UNUSUAL, STANDARD)] {
        let mut store = Store::new(&Engine::default(), ());
        let host = Func::wrap(&mut store, move |mode: u32| assert_eq!(swap_mode(mode), before));
        let mut guest = Guest::with_imports(store, WAT, &[host.into()]);
        swap_mode(before);
        let bits: (u32, u32) = guest.call("run", (after, f32::MIN_POSITIVE, 1f32)).unwrap();
        assert_eq!(swap_mode(after), after);
        assert_eq!(trap_of(guest.run("trap", ())), Trap::Unreachable);
        assert_eq!(swap_mode(STANDARD), after);
        assert_eq!(bits, (0x0040_0000, 0x3eaa_aaab));
    }
}
