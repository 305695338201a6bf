//! What of a run is kept from readers who are not signed in.

use super::{Run, source::Fingerprint};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    SignedIn,
    /// Let in by `--public-read` alone.
    Public,
}

impl Run {
    /// Takes out what the audience may not see. Verdicts stay the same.
    pub fn restrict_to(&mut self, audience: Audience) {
        if audience == Audience::Public {
            self.concealed_command = std::mem::take(&mut self.command);
            self.drop_source();
        }
    }

    /// The loops keep their fingerprints.
    pub fn drop_source(&mut self) {
        self.fingerprint_loops();
        for asm in &mut self.loops {
            asm.source = None;
        }
    }

    /// For loops that came with their source alone.
    pub fn fingerprint_loops(&mut self) {
        for asm in self
            .loops
            .iter_mut()
            .filter(|asm| asm.fingerprint.is_none())
        {
            let file = asm.file.as_deref().unwrap_or_default();
            let made = asm
                .source
                .as_ref()
                .and_then(|source| Fingerprint::of(&source.text, file));
            asm.fingerprint = made.map(|fingerprint| fingerprint.to_string());
        }
    }

    /// For comparing only, since it may be concealed.
    pub(super) fn command_to_compare(&self) -> Option<&[String]> {
        let commands = [&self.command, &self.concealed_command];
        commands
            .into_iter()
            .find(|words| !words.is_empty())
            .map(Vec::as_slice)
    }
}
