//! Names a call by the line and the function that the user wrote.

use super::outlined;
use crate::binary::{Binary, debug_info};

pub struct CallName {
    /// `None` where only its symbol names it.
    pub function: Option<String>,
    pub file: String,
    pub line: Option<u32>,
}

/// `None` if the call has no line, or lies in a library's header that was not inlined.
pub fn of(binary: &Binary, address: u64) -> Option<CallName> {
    let debug = binary.debug_info()?;
    let frames = debug.frames(address);
    let is_users = |file: &str| !debug_info::is_library(file);
    let depth = frames
        .iter()
        .rposition(|it| it.file.is_some_and(is_users))?;
    let declared = debug.function(address, &frames[..=depth]);
    Some(CallName {
        function: declared.or_else(|| outlined::forker(binary, binary.function_at(address)?)),
        file: debug_info::tidy(frames[depth].file?),
        line: frames[depth].line,
    })
}
