//! The one file that names Capstone.

use super::operation::Operation;
use capstone::{Capstone, arch::arm64::ArchMode, prelude::BuildsCapstone};

/// Of every instruction.
pub const LENGTH: u64 = 4;
/// The name of a word that is no instruction, or a newer one than the decoder knows.
pub const UNDECODED: &str = ".inst";

thread_local! {
    static CAPSTONE: Capstone = {
        let builder = Capstone::new().arm64().mode(ArchMode::Arm);
        builder.build().expect("Capstone is built for AArch64")
    };
}

pub fn operations(code: &[u8], start: u64, sve_bits: u32) -> impl Iterator<Item = Operation> {
    words(code, start).map(move |(address, word)| {
        let decode = |capstone: &Capstone| {
            let found = capstone
                .disasm_count(&word.to_le_bytes(), address, 1)
                .ok()?;
            let (name, operands) = found
                .first()
                .and_then(|it| it.mnemonic().zip(it.op_str()))?;
            let operands = with_label(name, operands);
            Some(Operation::read(address, name, &operands, sve_bits))
        };
        let undecoded = || Operation::read(address, UNDECODED, &format!("{word:#010x}"), sve_bits);
        CAPSTONE.with(decode).unwrap_or_else(undecoded)
    })
}

/// Each with its address.
pub fn words(code: &[u8], start: u64) -> impl Iterator<Item = (u64, u32)> {
    let addresses = (0..).map(move |index: u64| start.wrapping_add(index * LENGTH));
    addresses.zip(code.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)))
}

/// Capstone prints an address as it does a constant. As in objdump, it loses its `#` here.
fn with_label(name: &str, operands: &str) -> String {
    let names_an_address = match name {
        "b" | "bl" | "cbz" | "cbnz" | "tbz" | "tbnz" | "adr" | "adrp" => true,
        "ldr" | "ldrsw" | "prfm" => !operands.contains('['),
        _ => name.contains('.'),
    };
    match operands.rsplit_once('#').filter(|_| names_an_address) {
        // Numbers below ten are decimal, and read the same in both bases.
        Some((before, address)) => format!("{before}0x{}", address.trim_start_matches("0x")),
        None => operands.to_owned(),
    }
}
